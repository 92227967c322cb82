import PQueue from "p-queue";

/** Runs jobs with the same key one at a time, in order. */
export class Lanes {
  private readonly queues = new Map<string, PQueue>();

  run<T>(key: string, job: () => Promise<T>): Promise<T> {
    let queue = this.queues.get(key);
    if (!queue) {
      queue = new PQueue({ concurrency: 1 });
      queue.on("idle", () => this.queues.delete(key));
      this.queues.set(key, queue);
    }
    // An idle queue would start the job before this call returns, which its caller cannot expect.
    return queue.add(() => Promise.resolve().then(job));
  }
}
