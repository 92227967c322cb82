import { LRUCache } from "lru-cache";
import type { Bus } from "../../shared/bus/bus.ts";
import { VIEWS } from "../../shared/protocol/views.ts";

/** Which missions are at a limit of their budget. Each turn's spend changes the view, so a missed change lasts one turn. */
export class Pauses {
  private readonly running = new LRUCache<string, true>({ max: 10_000 });

  constructor(private readonly bus: Bus) {
    bus.views.watch(
      VIEWS.budget,
      ">",
      ({ pausedBy }, mission) => void (pausedBy ? this.running.delete(mission) : this.running.set(mission, true)),
    );
  }

  /** The Council's decision rings, and turns are then tried again. */
  async holds(mission: string): Promise<boolean> {
    return !this.running.has(mission) && Boolean((await this.bus.views.get(VIEWS.budget, mission))?.pausedBy);
  }
}
