import { z } from "zod";
import type { Bus } from "../../shared/bus/bus.ts";
import { decisionSchema } from "../../shared/bus/journal.ts";
import { type LedgerKind, Ledgers } from "../../shared/bus/ledger.ts";
import { Said } from "../../shared/protocol/entry.ts";
import { isRefusal, type Refusal } from "../../shared/protocol/refusal.ts";
import { STREAMS, subjects } from "../../shared/protocol/subjects.ts";
import { randomId } from "../../shared/runtime/ids.ts";

const Deferred = Said.extend({ type: z.literal("deferred") });
type Deferred = z.infer<typeof Deferred>;

const isDeferred = (event: { type: string }): event is Deferred => event.type === "deferred";
const isSaid = (event: { type: string }): event is Said => event.type === "said";

/** Each entry gets its id here, so that publishing it twice gives one. */
export const defer = <Event extends { type: string }>(events: Event[]): (Event | Deferred)[] =>
  events.map((event) => (isSaid(event) ? { ...event, type: "deferred", post: { ...event.post, id: randomId() } } : event));

/**
 * Ledgers that publish only after the view is saved. A Captain that is woken by a decision reads the view once, and
 * would sleep for good if it still said that the mission is paused.
 */
export class Records<State, Event extends { type: string }> {
  private readonly ledgers: Ledgers<State, Event | Deferred>;
  private readonly event: z.ZodType<Event | Deferred>;

  constructor(
    private readonly bus: Bus,
    private readonly kind: LedgerKind<State, Event>,
  ) {
    this.event = z.union([Deferred, kind.event]);
    const evolve = (state: State | null, event: Event | Deferred, at: number): State | null =>
      isDeferred(event) ? state : kind.evolve(state, event, at);
    this.ledgers = new Ledgers(bus, { ...kind, event: this.event, evolve });
  }

  async run(id: string, decide: (state: State | null, now: number) => Event[] | Refusal): Promise<State | null | Refusal> {
    let stored: (Event | Deferred)[] = [];
    const result = await this.ledgers.run(id, (state, now) => {
      const events = decide(state, now);
      return isRefusal(events) ? events : (stored = defer(events));
    });
    if (!isRefusal(result)) await this.publish(stored);
    return result;
  }

  load(id: string): Promise<State | null> {
    return this.ledgers.load(id);
  }

  /** Finishes and publishes every decision, also when its writer died just after the append. */
  async recover(): Promise<void> {
    const { streams } = this.bus;
    const { name } = this.kind.view;
    const schema = decisionSchema(this.event);
    await streams.consume(STREAMS.ledgers, `recover-${name}`, subjects.ledger(name, "*"), async (message) => {
      await this.load(message.subject.split(".").at(-1)!);
      await this.publish(streams.decode(message, schema)?.events ?? []);
    });
  }

  private async publish(events: { type: string }[]): Promise<void> {
    await Promise.all(events.filter(isDeferred).map(({ channel, author, post }) => this.bus.channels.post(channel, author, post)));
  }
}
