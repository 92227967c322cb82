import type { z } from "zod";
import { isRefusal, type Refusal } from "../protocol/refusal.ts";
import { STREAMS, subjects } from "../protocol/subjects.ts";
import type { ViewKind } from "../protocol/views.ts";
import { Lanes } from "../runtime/lanes.ts";
import type { Bus } from "./bus.ts";
import { announce, type Decision, decisionSchema, Journal } from "./journal.ts";
import type { Stop } from "./streams.ts";

export interface LedgerKind<State, Event> {
  /** The view has the ledger's name and id. */
  view: ViewKind<State>;
  event: z.ZodType<Event>;
  /** `state` is null before the first event. */
  evolve(state: State | null, event: Event, at: number): State | null;
  /** Further repeatable effects of a new state. A decision counts as done only when they have succeeded. */
  settle?(state: State): Promise<void>;
}

/**
 * All ledgers of one kind. A decision is appended, `settle` runs, the view is saved, and then its `said` events are
 * published, so that whoever an entry wakes finds the state that it speaks of. `recover` finishes what a crash cut short.
 */
export class Ledgers<State, Event extends { type: string }> {
  private readonly schema: z.ZodType<Omit<Decision<Event>, "seq">>;
  private readonly lanes = new Lanes();

  constructor(
    private readonly bus: Bus,
    private readonly kind: LedgerKind<State, Event>,
  ) {
    this.schema = decisionSchema(kind.event);
  }

  /** Decides on the latest state, again if another instance got there first. Gives the state afterwards. */
  run(id: string, decide: (state: State | null, now: number) => Event[] | Refusal): Promise<State | null | Refusal> {
    return this.lanes.run(id, async () => {
      const { view } = this.kind;
      let snapshot = await this.bus.views.snapshot(view, id);
      const journal = new Journal(this.bus, subjects.ledger(view.name, id), this.schema, snapshot.seq);
      const finish = async (decisions: Decision<Event>[]): Promise<void> => {
        // A damaged view is being rebuilt from the start; what was said long ago must not be said again.
        const damaged = snapshot.state === null && snapshot.revision > 0;
        for (const { events, at, seq } of decisions) {
          snapshot = { ...snapshot, seq, state: events.reduce((each, event) => this.kind.evolve(each, event, at), snapshot.state) };
        }
        if (decisions.length === 0 || snapshot.state === null) return;
        await this.kind.settle?.(snapshot.state);
        snapshot.revision = await this.bus.views.save(view, id, snapshot);
        if (!damaged) for (const decision of decisions) await announce(this.bus, decision);
      };

      await finish(await journal.catchUp());
      for (;;) {
        const now = Date.now();
        const events = decide(snapshot.state, now);
        if (isRefusal(events)) return events;
        if (events.length === 0) return snapshot.state;
        const { stored, decisions } = await journal.append(events, now);
        await finish(decisions);
        if (stored) return snapshot.state;
      }
    });
  }

  /** The latest state, with anything unfinished finished. Also rebuilds a damaged view. */
  async load(id: string): Promise<State | null> {
    return (await this.run(id, () => [])) as State | null;
  }

  /** Makes sure that every decision is finished, also when its writer died just after the append. */
  recover(): Promise<Stop> {
    const { name } = this.kind.view;
    return this.bus.streams.consume(STREAMS.ledgers, `recover-${name}`, subjects.ledger(name, "*"), async (message) => {
      await this.load(message.subject.split(".").at(-1)!);
      const decision = this.bus.streams.decode(message, this.schema);
      if (decision) await announce(this.bus, decision);
    });
  }
}
