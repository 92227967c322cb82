import { LRUCache } from "lru-cache";
import { LIMITS } from "../protocol/limits.ts";

/**
 * Counts each outside agent's posts by the second in which they were stored, so that a reader that is catching up
 * judges them as one that read them live.
 */
export class FloodGate {
  private readonly seconds = new LRUCache<string, Set<number>>({ max: 1000 });

  /** Asking again about the same seq gives the same answer. */
  admits(guest: string, { seq, at }: { seq: number; at: number }): boolean {
    const key = `${guest} ${Math.floor(at / 1000)}`;
    const admitted = this.seconds.get(key) ?? new Set<number>();
    this.seconds.set(key, admitted);
    if (admitted.size < LIMITS.guestPostsPerSecond) admitted.add(seq);
    return admitted.has(seq);
  }
}
