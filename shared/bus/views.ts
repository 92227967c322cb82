import { z } from "zod";
import { STREAMS, subjects } from "../protocol/subjects.ts";
import type { ViewKind } from "../protocol/views.ts";
import type { Message } from "./message.ts";
import type { Stop, Streams } from "./streams.ts";

export interface Snapshot<T> {
  /** Null when there is no view, or a damaged one. */
  state: T | null;
  /** The ledger seq that the state includes. */
  seq: number;
  /** The view's own place in its stream, for the next save; 0 when there is none. */
  revision: number;
}

interface Copying {
  pattern?: string;
  after?: number;
  changed?(key: string): void;
}

/** The latest state of each thing. A view is also its ledger's snapshot. */
export class Views {
  private readonly schemas = new Map<string, z.ZodType>();

  constructor(
    private readonly streams: Streams,
    private readonly rebuild: (kind: ViewKind<unknown>, key: string) => Promise<unknown>,
  ) {}

  async get<T>(kind: ViewKind<T>, key: string): Promise<T | null> {
    if (!/^[\w-]+(\.[\w-]+)*$/.test(key)) return null;
    const { state, revision } = await this.snapshot(kind, key);
    return state !== null || revision === 0 ? state : this.repair(kind, key);
  }

  /** All views of a kind whose key matches a NATS pattern, least recently changed first. */
  async list<T>(kind: ViewKind<T>, pattern = ">"): Promise<T[]> {
    const states = new Map<string, T>();
    await this.copyInto(states, kind, { pattern });
    return [...states.values()];
  }

  /** Copies the views that have changed after a revision, and moves them to the map's end. Gives the last revision. */
  async copyInto<T>(states: Map<string, T>, kind: ViewKind<T>, { pattern = ">", after = 0, changed }: Copying): Promise<number> {
    for await (const message of this.streams.read(STREAMS.views, subjects.view(kind.name, pattern), after)) {
      const key = keyOf(message);
      const state = this.decode(kind, message)?.state ?? (await this.repair(kind, key));
      states.delete(key);
      if (state !== null) states.set(key, state);
      changed?.(key);
      after = message.seq;
    }
    return after;
  }

  /** Changes as they are published; one may be missed while disconnected, or be refused by the store a moment later. */
  watch<T>(kind: ViewKind<T>, pattern: string, handle: (state: T, key: string) => void): Stop {
    return this.streams.watch(subjects.view(kind.name, pattern), (message) => {
      const view = this.decode(kind, message);
      if (view) handle(view.state, keyOf(message));
    });
  }

  /** The latest state of everything that changed, at least once per `name`. See `Streams.consume`. */
  consume<T>(name: string, kind: ViewKind<T>, handle: (state: T) => Promise<void>): Promise<Stop> {
    return this.streams.consume(STREAMS.views, name, subjects.view(kind.name, ">"), async (message) => {
      const state = this.decode(kind, message)?.state ?? (await this.get(kind, keyOf(message)));
      if (state !== null) await handle(state);
    });
  }

  async snapshot<T>(kind: ViewKind<T>, key: string): Promise<Snapshot<T>> {
    const message = await this.streams.last(STREAMS.views, subjects.view(kind.name, key));
    return { state: null, seq: 0, ...(message && this.decode(kind, message)), revision: message?.seq ?? 0 };
  }

  /** Stores a snapshot unless a later one is there, so that a slow writer cannot turn a view back. Gives the revision. */
  async save<T>(kind: ViewKind<T>, key: string, { state, seq, revision }: Snapshot<T>): Promise<number> {
    for (;;) {
      const saved = await this.streams.addAfter(subjects.view(kind.name, key), { seq, state }, revision);
      if (saved !== null) return saved;
      const stored = await this.snapshot(kind, key);
      if (stored.state !== null && stored.seq >= seq) return stored.revision;
      revision = stored.revision;
    }
  }

  remove(kind: ViewKind<unknown>, key: string): Promise<void> {
    return this.streams.erase(STREAMS.views, subjects.view(kind.name, key));
  }

  private async repair<T>(kind: ViewKind<T>, key: string): Promise<T | null> {
    await this.rebuild(kind, key);
    return (await this.snapshot(kind, key)).state;
  }

  private decode<T>(kind: ViewKind<T>, message: Pick<Message, "subject" | "data">): { seq: number; state: T } | undefined {
    if (!this.schemas.has(kind.name)) this.schemas.set(kind.name, z.object({ seq: z.number(), state: kind.schema }));
    return this.streams.decode(message, this.schemas.get(kind.name) as z.ZodType<{ seq: number; state: T }>);
  }
}

const keyOf = ({ subject }: Pick<Message, "subject">): string => subject.split(".").slice(3).join(".");
