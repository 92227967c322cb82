import { LRUCache } from "lru-cache";
import type { z } from "zod";
import { isRefusal, type Refusal } from "../protocol/refusal.ts";
import { STREAMS, subjects } from "../protocol/subjects.ts";
import type { ViewKind } from "../protocol/views.ts";
import { Lanes } from "../runtime/lanes.ts";
import type { Bus } from "./bus.ts";
import { announce, type Decision, decisionSchema, Journal } from "./journal.ts";
import type { Stop } from "./streams.ts";
import type { Snapshot } from "./views.ts";

type Outcome<Event> = Event[] | Refusal;

export interface LedgerKind<State, Event> {
  /** The view has the ledger's name and id. */
  view: ViewKind<State>;
  event: z.ZodType<Event>;
  /** `state` is null before the first event. */
  evolve(state: State | null, event: Event, at: number): State | null;
  /** Repeatable effects that must be done before the view shows a new state. */
  settle?(state: State, before: State | null): Promise<void>;
  /** Repeatable effects that point readers to the view, and so come after it. */
  publish?(state: State): Promise<void>;
}

/**
 * All ledgers of one kind. A decision is appended, `settle` runs, the view is saved, and then come `publish` and its
 * `said` events, so that whoever an entry wakes finds the state that it speaks of. `recover` finishes what a crash cut short.
 */
export class Ledgers<State, Event extends { type: string }> {
  private readonly schema: z.ZodType<Omit<Decision<Event>, "seq">>;
  private readonly lanes = new Lanes();
  /** The ledgers that this process used last, which another may have moved on since. */
  private readonly finished = new LRUCache<string, Snapshot<State>>({ max: 200 });
  /** Seqs of decisions that this process has finished, which `recover` can pass over. */
  private readonly announced = new LRUCache<number, true>({ max: 1000 });

  constructor(
    private readonly bus: Bus,
    private readonly kind: LedgerKind<State, Event>,
  ) {
    this.schema = decisionSchema(kind.event);
  }

  /** Decides on the latest state, again if another instance got there first. Gives the state afterwards. */
  run(id: string, decide: (state: State | null, now: number) => Outcome<Event> | Promise<Outcome<Event>>): Promise<State | null | Refusal> {
    return this.lanes.run(id, async () => {
      const { view } = this.kind;
      const remembered = this.finished.get(id);
      this.finished.delete(id);
      const snapshot = remembered ?? (await this.bus.views.snapshot(view, id));
      const journal = new Journal(this.bus, subjects.ledger(view.name, id), this.schema, snapshot.seq);
      if (!remembered) await this.finish(id, snapshot, await journal.catchUp());

      // An append proves that the state was the latest. Any other outcome needs a look at the ledger first.
      for (let current = !remembered; ; current = true) {
        const now = Date.now();
        const events = await decide(snapshot.state, now);
        const appending = !isRefusal(events) && events.length > 0;
        const { stored, decisions } = appending
          ? await journal.append(events, now)
          : { stored: false, decisions: current ? [] : await journal.catchUp() };
        await this.finish(id, snapshot, decisions);
        if (!stored && decisions.length > 0) continue;
        if (snapshot.state !== null) this.finished.set(id, snapshot);
        return isRefusal(events) ? events : snapshot.state;
      }
    });
  }

  /** The latest state, with anything unfinished finished. */
  async latest(id: string): Promise<State | null> {
    return (await this.run(id, () => [])) as State | null;
  }

  /** The same, starting from the stored view, so that a damaged one is rebuilt. */
  load(id: string): Promise<State | null> {
    void this.lanes.run(id, async () => this.finished.delete(id));
    return this.latest(id);
  }

  /** Makes sure that every decision is finished, also when its writer died just after the append. */
  recover(): Promise<Stop> {
    const { name } = this.kind.view;
    return this.bus.streams.consume(STREAMS.ledgers, `recover-${name}`, subjects.ledger(name, "*"), async (message) => {
      const id = message.subject.split(".").at(-1)!;
      if (await this.lanes.run(id, async () => this.announced.delete(message.seq))) return;
      const state = await this.load(id);
      if (state !== null) await this.kind.publish?.(state);
      const decision = this.bus.streams.decode(message, this.schema);
      if (decision) await announce(this.bus, decision);
    });
  }

  private async finish(id: string, snapshot: Snapshot<State>, decisions: Decision<Event>[]): Promise<void> {
    const before = snapshot.state;
    // A damaged view is being rebuilt from the start; what was said long ago must not be said again.
    const damaged = snapshot.state === null && snapshot.revision > 0;
    for (const { events, at, seq } of decisions) {
      Object.assign(snapshot, { seq, state: events.reduce((each, event) => this.kind.evolve(each, event, at), snapshot.state) });
    }
    if (decisions.length === 0 || snapshot.state === null) return;
    await this.kind.settle?.(snapshot.state, before);
    snapshot.revision = await this.bus.views.save(this.kind.view, id, snapshot);
    await this.kind.publish?.(snapshot.state);
    for (const decision of damaged ? [] : decisions) {
      await announce(this.bus, decision);
      this.announced.set(decision.seq, true);
    }
  }
}
