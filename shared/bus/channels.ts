import { LRUCache } from "lru-cache";
import { type Channel, type Entry, Payload, Post } from "../protocol/entry.ts";
import { LIMITS } from "../protocol/limits.ts";
import { type Author, Role } from "../protocol/names.ts";
import { explain } from "../protocol/refusal.ts";
import { STREAMS, subjects } from "../protocol/subjects.ts";
import { digest } from "../runtime/ids.ts";
import { Lanes } from "../runtime/lanes.ts";
import type { Secrets } from "../runtime/secrets.ts";
import { FloodGate } from "./flood.ts";
import { following } from "./following.ts";
import type { Message } from "./message.ts";
import { Recent } from "./recent.ts";
import { parseJson, type Stop, type Streams } from "./streams.ts";

/** A message on a channel that is no entry. It stays in the stream, and readers pass over it. */
export interface Malformed {
  seq: number;
  channel: Channel;
  author: Author;
  problem: string;
}

function placeOf({ subject, seq }: Message): Omit<Malformed, "problem"> {
  const [, kind, id, role, name] = subject.split(".") as [string, Channel["kind"], string, Role, string];
  return { seq, channel: { kind, id }, author: { role, name } };
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((each) => nestsDeeperThan(each, levels - 1));
}

/** Conversation. An entry's author is taken from its subject, which NATS permissions tie to the publisher. */
export class Channels {
  /** For each subject that a guest has used ids on: the seq at which each id first appeared. */
  private readonly firstUses = new LRUCache<string, { upTo: number; seqs: Map<string, number> }>({ max: 1000 });
  /** The seq just before each channel's first message, which spares the search for it. */
  private readonly starts = new LRUCache<string, number>({ max: 1000 });
  private readonly lanes = new Lanes();
  private readonly recent = new Recent();

  constructor(
    private readonly streams: Streams,
    private readonly secrets: Secrets,
  ) {}

  /** Stores an entry and gives its seq. A repeat of `post.id` gives the first one's. */
  post(channel: Channel, author: Author, post: Post): Promise<number> {
    const subject = subjects.entry(channel, author);
    return this.streams.add(subject, { ...post, text: this.secrets.redact(post.text) }, post.id && digest(`${subject} ${post.id}`, 32));
  }

  /** The latest seq, of any channel, that this process has consumed. Reading up to it is usually free. */
  get consumed(): number {
    return this.recent.newest;
  }

  async *read(channel: Channel, after = 0, until = Infinity): AsyncGenerator<Entry> {
    for await (const message of this.messages(subjects.channel(channel), after, until)) {
      const entry = this.decode(message);
      if (!("problem" in entry) && !(await this.isRepeat(entry, message.subject))) yield entry;
    }
  }

  async list(channel: Channel, after = 0, until = Infinity): Promise<Entry[]> {
    const entries: Entry[] = [];
    for await (const entry of this.read(channel, after, until)) entries.push(entry);
    return entries;
  }

  async at(channel: Channel, seq: number): Promise<Entry | undefined> {
    return (await this.list(channel, seq - 1, seq))[0];
  }

  /** The entries after a seq, and then each new one, until `signal` aborts. */
  follow(channel: Channel, after: number, signal: AbortSignal): AsyncGenerator<Entry> {
    return following(
      (ring) => this.streams.watch(subjects.channel(channel), ring),
      (seq) => this.read(channel, seq),
      after,
      signal,
    );
  }

  /** Every entry of every channel, at least once per `name`. See `Streams.consume`. */
  consume(name: string, handle: (entry: Entry) => Promise<void> | void, setAside?: (malformed: Malformed) => Promise<void>): Promise<Stop> {
    const gate = new FloodGate();
    return this.streams.consume(STREAMS.channels, name, undefined, async (message) => {
      this.recent.add(message);
      const place = placeOf(message);
      if (place.author.role === "guest" && !gate.admits(place.author.name, message)) {
        return setAside?.({ ...place, problem: `it is past the limit of ${LIMITS.guestPostsPerSecond} posts a second` });
      }
      const entry = this.decode(message);
      if ("problem" in entry) await setAside?.(entry);
      else if (!(await this.isRepeat(entry, message.subject))) await handle(entry);
    });
  }

  /** Asks the server only for what lies before and after the run that this process has consumed. */
  private async *messages(filter: string, after: number, until: number): AsyncGenerator<Message> {
    after = Math.max(after, this.starts.get(filter) ?? 0);
    for (let more = true; more && after < until;) {
      if (this.recent.follows(after)) {
        const run = this.recent.between(filter.slice(0, filter.indexOf("*")), after, until);
        after = this.recent.newest;
        yield* run;
      }
      more = false;
      for await (const message of this.streams.read(STREAMS.channels, filter, after, until)) {
        if (after === 0) this.starts.set(filter, message.seq - 1);
        yield message;
        after = message.seq;
        if ((more = this.recent.follows(after))) break;
      }
    }
  }

  private decode(message: Message): Entry | Malformed {
    const { at, data } = message;
    const place = placeOf(message);
    const { role } = place.author;
    const json = parseJson(data);
    if (!Role.options.includes(role)) return { ...place, problem: `"${role}" is no role` };
    if (json === undefined) return { ...place, problem: "it is not JSON" };
    if (nestsDeeperThan(json, LIMITS.nesting)) return { ...place, problem: `it nests deeper than ${LIMITS.nesting} levels` };
    const parsed = (role === "guest" ? Payload : Post).safeParse(json);
    if (!parsed.success) return { ...place, problem: explain(parsed.error) };
    return { kind: "message", ...parsed.data, text: this.secrets.redact(parsed.data.text), ...place, at };
  }

  /** The server drops Fleet's own repeats by header. A plain client sets no header, so its repeats are dropped here. */
  private async isRepeat({ id, seq, author }: Entry, subject: string): Promise<boolean> {
    if (id === undefined || author.role !== "guest") return false;
    return this.lanes.run(subject, async () => {
      const known = this.firstUses.get(subject) ?? { upTo: 0, seqs: new Map<string, number>() };
      this.firstUses.set(subject, known);
      if (known.upTo < seq) {
        for await (const message of this.streams.read(STREAMS.channels, subject, known.upTo)) {
          const earlier = this.decode(message);
          if (!("problem" in earlier) && earlier.id !== undefined && !known.seqs.has(earlier.id)) known.seqs.set(earlier.id, message.seq);
          known.upTo = message.seq;
        }
      }
      return known.seqs.get(id) !== seq;
    });
  }
}
