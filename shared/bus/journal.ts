import { z } from "zod";
import type { Said } from "../protocol/entry.ts";
import { STREAMS } from "../protocol/subjects.ts";
import { randomId } from "../runtime/ids.ts";
import type { Bus } from "./bus.ts";

/** One decision, which is one message. */
export interface Decision<Event> {
  id: string;
  seq: number;
  at: number;
  events: Event[];
}

export const decisionSchema = <Event>(event: z.ZodType<Event>): z.ZodType<Omit<Decision<Event>, "seq">> =>
  z.object({ id: z.string(), at: z.number(), events: z.array(event) });

const isSaid = (event: { type: string }): event is Said => event.type === "said";

/** A reader's and writer's place in one ledger's subject. */
export class Journal<Event extends { type: string }> {
  constructor(
    private readonly bus: Bus,
    private readonly subject: string,
    private readonly schema: z.ZodType<Omit<Decision<Event>, "seq">>,
    private last: number,
  ) {}

  /** The decisions stored since this journal last looked. */
  async catchUp(): Promise<Decision<Event>[]> {
    const decisions: Decision<Event>[] = [];
    for await (const message of this.bus.streams.read(STREAMS.ledgers, this.subject, this.last)) {
      const decision = this.bus.streams.decode(message, this.schema);
      if (decision) decisions.push({ ...decision, seq: message.seq });
      this.last = message.seq;
    }
    return decisions;
  }

  /**
   * Appends unless another writer has done so first. Gives what is new in the ledger either way, and whether the
   * first of that is ours.
   */
  async append(events: Event[], at: number): Promise<{ stored: boolean; decisions: Decision<Event>[] }> {
    const record = { id: randomId(), at, events };
    for (;;) {
      const expected = this.last;
      let fault: unknown;
      const seq = await this.bus.streams.addAfter(this.subject, record, expected).catch((error: unknown) => ((fault = error), null));
      if (seq !== null) {
        this.last = seq;
        return { stored: true, decisions: [{ ...record, seq }] };
      }
      // A write that timed out may have been stored, and a conflict may be only a stray message.
      const decisions = await this.catchUp();
      if (decisions.length > 0) return { stored: decisions[0]!.id === record.id, decisions };
      if (fault)
        throw new Error("Fleet could not store this, so nothing has changed. Check that NATS is up and its disk is not full.", {
          cause: fault,
        });
      if (this.last === expected) this.last = (await this.bus.streams.last(STREAMS.ledgers, this.subject))?.seq ?? 0;
    }
  }
}

/** Publishes what a decision said. Safe to repeat. */
export async function announce(bus: Bus, { id, events }: { id: string; events: { type: string }[] }): Promise<void> {
  await Promise.all(
    events.filter(isSaid).map(({ channel, author, post }, index) => bus.channels.post(channel, author, { id: `${id}-${index}`, ...post })),
  );
}
