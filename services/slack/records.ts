import { z } from "zod";
import type { Bus } from "../../shared/bus/bus.ts";
import { Ledgers } from "../../shared/bus/ledger.ts";
import { Place } from "./outbound/rules/queue.ts";

/** Small facts by key, each in its own ledger, so that two instances cannot overwrite each other. */
export class Records<T> {
  private readonly ledgers: Ledgers<T, { type: "set"; state: T }>;

  constructor(
    bus: Bus,
    readonly name: string,
    schema: z.ZodType<T>,
  ) {
    const event = z.object({ type: z.literal("set"), state: schema }) as z.ZodType<{ type: "set"; state: T }>;
    this.ledgers = new Ledgers(bus, { view: { name, owner: "slack", schema }, event, evolve: (_, { state }) => state });
  }

  load(key: string): Promise<T | null> {
    return this.ledgers.latest(key);
  }

  rebuild(key: string): Promise<T | null> {
    return this.ledgers.load(key);
  }

  async update(key: string, change: (state: T | null) => T): Promise<T> {
    return (await this.ledgers.run(key, (before) => {
      const state = change(before);
      return JSON.stringify(state) === JSON.stringify(before) ? [] : [{ type: "set", state }];
    })) as T;
  }
}

/** A message that Fleet has posted. `ts` is null when there is nothing to edit. */
const Post = z.object({ ts: z.string().nullable(), hash: z.string(), at: z.number() });

/** The messages of a thread that have been acted on, and the mission that they led to. */
const Thread = z.object({ handled: z.array(z.string()), mission: z.string().optional() });

export const Copy = z.object({ place: Place, deciders: z.array(z.string()) });
export type Copy = z.infer<typeof Copy>;

/** Where a request is shown, and whether that reaches all who can decide it. */
const Card = z.object({ copies: z.array(Copy), routed: z.boolean() });

/** Where an arbitration is shown. One with its own channel is also stored under that channel's id. */
const Room = z.object({ arbitration: z.string(), place: Place.nullable(), own: z.boolean(), invited: z.boolean() });
export type Room = z.infer<typeof Room>;

export class Memory {
  readonly posts: Records<z.infer<typeof Post>>;
  readonly threads: Records<z.infer<typeof Thread>>;
  readonly cards: Records<z.infer<typeof Card>>;
  readonly rooms: Records<Room>;
  /** How far each of Fleet's channels has been relayed (a seq), and how far Slack has been caught up on (a time). */
  readonly cursors: Records<number>;

  constructor(bus: Bus) {
    this.posts = new Records(bus, "slack-post", Post);
    this.threads = new Records(bus, "slack-thread", Thread);
    this.cards = new Records(bus, "slack-card", Card);
    this.rooms = new Records(bus, "slack-room", Room);
    this.cursors = new Records(bus, "slack-cursor", z.number());
  }

  async rebuild(view: string, key: string): Promise<void> {
    await [this.posts, this.threads, this.cards, this.rooms, this.cursors].find(({ name }) => name === view)?.rebuild(key);
  }
}
