import type { Bus } from "../../shared/bus/bus.ts";
import { STREAMS, subjects } from "../../shared/protocol/subjects.ts";
import type { ViewKind } from "../../shared/protocol/views.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";

/** Which views exist and when each last changed. Each use reads only what is new, so that it does not slow down with history. */
export class Catalogue {
  private readonly kinds = new Map<string, { upTo: number; changedAt: Map<string, number> }>();
  private readonly lanes = new Lanes();

  constructor(private readonly bus: Bus) {}

  /** By key. */
  changedAt({ name }: ViewKind<unknown>): Promise<ReadonlyMap<string, number>> {
    return this.lanes.run(name, async () => {
      const known = this.kinds.get(name) ?? { upTo: 0, changedAt: new Map<string, number>() };
      this.kinds.set(name, known);
      for await (const { subject, seq, at } of this.bus.streams.read(STREAMS.views, subjects.view(name, ">"), known.upTo)) {
        known.changedAt.set(subject.slice(subjects.view(name, "").length), at);
        known.upTo = seq;
      }
      return known.changedAt;
    });
  }
}
