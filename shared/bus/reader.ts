import { AckPolicy, DeliverPolicy, type JetStreamClient, type JetStreamManager, nanos } from "nats";
import type { Link } from "./link.ts";
import { apiCode, fromJs, type Message } from "./message.ts";

const NO_MESSAGE = 10037;
/** Up to here, asking for messages one by one is quicker than setting up a consumer. */
const FEW = 8;
const BATCH = 1000;
/** For a wildcard the server looks at every message in its way. Past this many, its index of subjects is quicker. */
const FAR = 5000;
const INDEXED_SUBJECTS = 50;

/** Reads stored messages, at a cost that follows how many are wanted, and not how many the stream has. */
export class Reader {
  /** The highest seq seen in each stream, as an estimate of its end. */
  private readonly ends = new Map<string, number>();

  constructor(
    protected readonly link: Link,
    protected readonly client: JetStreamClient,
    protected readonly manager: JetStreamManager,
  ) {}

  last(stream: string, subject: string): Promise<Message | null> {
    return this.get(stream, { last_by_subj: subject });
  }

  /** The messages stored after a seq, in order, up to `until` or the present. */
  async *read(stream: string, filter: string, after = 0, until = Infinity): AsyncGenerator<Message> {
    const far = /[*>]/.test(filter) && Math.min(until, this.ends.get(stream) ?? Infinity) - after > FAR;
    const span = far ? await this.spanOf(stream, filter, after) : undefined;
    if (span) yield* this.scan(stream, filter, span.first - 1, Math.min(span.last, span.end, until));
    yield* this.scan(stream, filter, span?.end ?? after, until);
  }

  /** The first and last match after a seq. What is stored past `end`, which was the stream's, may be missing from that. */
  private async spanOf(stream: string, filter: string, after: number): Promise<{ first: number; last: number; end: number } | undefined> {
    const { state } = await this.ask(() => this.manager.streams.info(stream, { subjects_filter: filter }));
    this.ends.set(stream, state.last_seq);
    const subjects = Object.keys(state.subjects ?? {});
    if (state.last_seq - after <= FAR || subjects.length > INDEXED_SUBJECTS) return undefined;
    const found = await Promise.all(subjects.flatMap((subject) => [this.next(stream, subject, after), this.last(stream, subject)]));
    const seqs = found.flatMap((message) => (message && message.seq > after ? message.seq : []));
    return { first: Math.min(...seqs), last: Math.max(...seqs), end: state.last_seq };
  }

  private async *scan(stream: string, filter: string, after: number, until: number): AsyncGenerator<Message> {
    for (let count = 1; after < until; count++) {
      const message = await this.next(stream, filter, after);
      if (!message || message.seq > until) return;
      yield message;
      after = message.seq;
      // A consumer can count too few pending messages (seen on 2.9.10), so only a direct look proves the end.
      for await (const each of count % FEW === 0 && after < until ? this.fetch(stream, filter, after) : []) {
        if (each.seq > until) return;
        yield each;
        after = each.seq;
      }
    }
  }

  private async *fetch(stream: string, filter: string, after: number): AsyncGenerator<Message> {
    const info = await this.manager.consumers.add(stream, {
      filter_subject: filter,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: after + 1,
      ack_policy: AckPolicy.None,
      inactive_threshold: nanos(30_000),
      mem_storage: true,
      num_replicas: 1,
    });
    try {
      const consumer = this.client.consumers.getPullConsumerFor(info);
      for (let pending = info.num_pending; pending > 0;) {
        const batch = await consumer.fetch({ max_messages: Math.min(pending, BATCH), expires: 5000 });
        pending = 0;
        for await (const message of batch) {
          yield fromJs(message);
          pending = message.info.pending;
          if (pending === 0) break;
        }
      }
    } finally {
      this.manager.consumers.delete(stream, info.name).catch(() => undefined);
    }
  }

  private next(stream: string, filter: string, after: number): Promise<Message | null> {
    return this.get(stream, { seq: after + 1, next_by_subj: filter });
  }

  private async get(stream: string, query: object): Promise<Message | null> {
    try {
      const { subject, seq, time, data } = await this.ask(() => this.manager.streams.getMessage(stream, query as { seq: number }));
      if (seq > (this.ends.get(stream) ?? Infinity)) this.ends.set(stream, seq);
      return { subject, seq, at: time.getTime(), data };
    } catch (error) {
      if (apiCode(error) === NO_MESSAGE) return null;
      throw error;
    }
  }

  /** A server that is reloading its logins can drop a request without an answer. */
  private ask<T>(request: () => Promise<T>): Promise<T> {
    return this.link.sendToStore(request, { timeoutsAllowed: 1 });
  }
}
