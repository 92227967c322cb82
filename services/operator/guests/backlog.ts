import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";

const MOST_WAITING = 20;

/** Bounds what one outside agent can have waiting, which would otherwise fill a queue that every mission shares. */
export class Backlog {
  private readonly counts = new Map<string, number>();

  constructor(private readonly what: string) {}

  async admit<T>(guest: string, job: () => Promise<T>): Promise<T | Refusal> {
    const waiting = this.counts.get(guest) ?? 0;
    if (waiting >= MOST_WAITING)
      return refuse("too-many", `${MOST_WAITING} of your ${this.what} are still waiting. Wait for their answers.`);
    this.counts.set(guest, waiting + 1);
    try {
      return await job();
    } finally {
      this.counts.set(guest, this.counts.get(guest)! - 1);
    }
  }
}
