/** One running agent's place. */
export interface Slot {
  /** The agent is idle: `evict` is called, once, when its place is needed. It must lead to `release`. `first` goes before all others. */
  offer(evict: () => void, first?: boolean): void;
  /** Takes the offer back. */
  keep(): void;
  release(): void;
}

/** Limits how many agent processes run at once. The rest wait in order, and the longest idle makes room. */
export class Slots {
  private readonly held = new Set<Slot>();
  private idle = new Map<Slot, () => void>();
  private readonly leaving = new Set<Slot>();
  private readonly waiting = new Set<(slot: Slot) => void>();

  constructor(private readonly limit: () => number) {}

  /** `onQueued` is called when the wait is for another agent's turn to end. */
  take(signal: AbortSignal, onQueued: () => void): Promise<Slot> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      this.waiting.add(resolve);
      signal.addEventListener("abort", () => this.waiting.delete(resolve) && reject(signal.reason as Error));
      this.advance();
      if (this.waiting.size > this.leaving.size) onQueued();
    });
  }

  takeIfFree(): Slot | undefined {
    return this.waiting.size === 0 && this.held.size < this.limit() ? this.occupy() : undefined;
  }

  private advance(): void {
    for (const grant of this.waiting) {
      if (this.held.size >= this.limit()) break;
      this.waiting.delete(grant);
      grant(this.occupy());
    }
    for (const [slot, evict] of this.idle) {
      if (this.leaving.size >= this.waiting.size) break;
      this.idle.delete(slot);
      this.leaving.add(slot);
      evict();
    }
  }

  private occupy(): Slot {
    const slot: Slot = {
      offer: (evict, first) => {
        if (!this.held.has(slot) || this.leaving.has(slot)) return;
        if (first) this.idle = new Map([[slot, evict], ...this.idle]);
        this.idle.set(slot, evict);
        this.advance();
      },
      keep: () => void this.idle.delete(slot),
      release: () => {
        for (const group of [this.held, this.idle, this.leaving]) group.delete(slot);
        this.advance();
      },
    };
    this.held.add(slot);
    return slot;
  }
}
