/** Runs jobs with the same key one at a time, in order. */
export class Lanes {
  private readonly tails = new Map<string, Promise<unknown>>();

  run<T>(key: string, job: () => Promise<T>): Promise<T> {
    const result = (this.tails.get(key) ?? Promise.resolve()).then(job);
    const release = (): void => void (this.tails.get(key) === tail && this.tails.delete(key));
    const tail: Promise<void> = result.then(release, release);
    this.tails.set(key, tail);
    return result;
  }
}
