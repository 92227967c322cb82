import { EventEmitter, once } from "node:events";
import { POLL_MS } from "../../shared/protocol/calls.ts";

/** Work that outlasts a call, and that its caller follows by long polls. */
export class Job<Result> {
  result?: Result;
  readonly done: Promise<void>;
  private readonly controller = new AbortController();
  private readonly news = new EventEmitter().setMaxListeners(0);

  /** `work` must not reject. */
  constructor(work: (signal: AbortSignal) => Promise<Result>) {
    this.done = Promise.resolve(this.controller.signal)
      .then(work)
      .then((result) => {
        this.result = result;
        this.announce();
      });
  }

  announce(): void {
    this.news.emit("news");
  }

  /** Resolves on the result or an announcement, or after `POLL_MS`. */
  async poll(): Promise<void> {
    if (this.result !== undefined) return;
    const timer = setTimeout(() => this.announce(), POLL_MS);
    await once(this.news, "news");
    clearTimeout(timer);
  }

  abort(): Promise<void> {
    this.controller.abort();
    return this.done;
  }
}
