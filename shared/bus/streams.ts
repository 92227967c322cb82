import {
  AckPolicy,
  DeliverPolicy,
  type JetStreamClient,
  type JetStreamManager,
  type JetStreamPublishOptions,
  type JsMsg,
  nanos,
  type NatsConnection,
  NatsError,
} from "nats";
import type { Logger } from "pino";
import type { z } from "zod";
import { requireKnownFormat } from "../protocol/format.ts";
import { FORMAT } from "../protocol/subjects.ts";
import type { Link } from "./link.ts";

const NO_MESSAGE = 10037;
const WRONG_LAST_SEQUENCE = [10071, 10164];
/** Up to here, asking for messages one by one is quicker than setting up a consumer. */
const FEW = 24;
const BATCH = 1000;
const ACK_WAIT_MS = 5000;
/** Also how long the client waits before it looks again for a server that did not answer. */
const PULL_MS = 5000;

export interface Message {
  subject: string;
  seq: number;
  at: number;
  data: Uint8Array;
}

/** Ends a subscription or a consumer. */
export type Stop = () => void;

const apiCode = (error: unknown): number => (error instanceof NatsError ? (error.api_error?.err_code ?? 0) : 0);
const decoder = new TextDecoder();
const fromJs = (message: JsMsg): Message => ({
  subject: message.subject,
  seq: message.seq,
  at: Math.floor(message.info.timestampNanos / 1e6),
  data: message.data,
});

export function parseJson(data: Uint8Array): unknown {
  try {
    return JSON.parse(decoder.decode(data));
  } catch {
    return undefined;
  }
}

/** JetStream, reduced to the few operations that Fleet is built on. */
export class Streams {
  private readonly stops = new Set<Stop>();

  constructor(
    private readonly connection: NatsConnection,
    private readonly link: Link,
    private readonly client: JetStreamClient,
    private readonly manager: JetStreamManager,
    private readonly log: Logger,
  ) {}

  /** Stores a record with the format version. A repeat of `id` is dropped. */
  async add(subject: string, record: object, id?: string): Promise<number> {
    return this.publish(subject, record, { msgID: id });
  }

  /** Stores a record only if `last` is still the subject's last seq (0 for none); otherwise gives null. */
  async addAfter(subject: string, record: object, last: number): Promise<number | null> {
    try {
      return await this.publish(subject, record, { expect: { lastSubjectSequence: last } });
    } catch (error) {
      if (WRONG_LAST_SEQUENCE.includes(apiCode(error))) return null;
      throw error;
    }
  }

  private async publish(subject: string, record: object, options: Partial<JetStreamPublishOptions>): Promise<number> {
    return (await this.link.sendToStore(() => this.client.publish(subject, JSON.stringify({ v: FORMAT, ...record }), options))).seq;
  }

  /** Reads a stored record. One that fails its schema is reported and gives undefined. */
  decode<T>({ subject, data }: Pick<Message, "subject" | "data">, schema: z.ZodType<T>): T | undefined {
    const json = parseJson(data) as { v?: unknown } | undefined;
    if (typeof json?.v === "number") requireKnownFormat(json.v);
    const parsed = schema.safeParse(json);
    if (!parsed.success) this.log.warn({ subject, issue: parsed.error.issues[0] }, "skipped a record that fails its schema");
    return parsed.data;
  }

  last(stream: string, subject: string): Promise<Message | null> {
    return this.get(stream, { last_by_subj: subject });
  }

  private async get(stream: string, query: object): Promise<Message | null> {
    try {
      const request = () => this.manager.streams.getMessage(stream, query as { seq: number });
      // A server that is reloading its logins can drop a request without an answer.
      const { subject, seq, time, data } = await this.link.sendToStore(request, { timeoutsAllowed: 1 });
      return { subject, seq, at: time.getTime(), data };
    } catch (error) {
      if (apiCode(error) === NO_MESSAGE) return null;
      throw error;
    }
  }

  async erase(stream: string, subject: string): Promise<void> {
    await this.link.sendToStore(() => this.manager.streams.purge(stream, { filter: subject }));
  }

  /** The messages stored after a seq, in order, up to `until` or the present. */
  async *read(stream: string, filter: string, after = 0, until = Infinity): AsyncGenerator<Message> {
    for (let count = 0; count < FEW; count++) {
      const message = after < until ? await this.get(stream, { seq: after + 1, next_by_subj: filter }) : null;
      if (!message || message.seq > until) return;
      yield message;
      after = message.seq;
    }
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
        const before = after;
        for await (const message of await consumer.fetch({ max_messages: Math.min(pending, BATCH), expires: 5000 })) {
          if (message.seq > until) return;
          yield fromJs(message);
          after = message.seq;
          pending = message.info.pending;
          if (pending === 0) break;
        }
        if (after === before) break;
      }
    } finally {
      await this.manager.consumers.delete(stream, info.name).catch(() => undefined);
    }
    // The server can count too few pending messages (seen on 2.9.10), so only a direct look proves the end.
    yield* this.read(stream, filter, after, until);
  }

  /** Live messages only: what is published while disconnected is missed. */
  watch(filter: string, handle: (message: Pick<Message, "subject" | "data">) => void): Stop {
    const subscription = this.connection.subscribe(filter, { callback: (error, message) => void (error || handle(message)) });
    return () => subscription.unsubscribe();
  }

  /**
   * Hands each message to one instance of the service, until its handler succeeds. Handlers start in order and run
   * side by side; one that fails is retried later, so a message may arrive twice and out of order.
   */
  async consume(
    stream: string,
    name: string,
    filter: string | undefined,
    handle: (message: Message) => Promise<void> | void,
  ): Promise<Stop> {
    const info = await this.manager.consumers.add(stream, {
      durable_name: name,
      filter_subject: filter,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ACK_WAIT_MS),
      max_ack_pending: 10_000,
    });
    const running = new Set<JsMsg>();
    const settle = async (message: JsMsg): Promise<void> => {
      running.add(message);
      try {
        await handle(fromJs(message));
        message.ack();
      } catch (err) {
        this.log.warn({ err, subject: message.subject, seq: message.seq }, "will retry a message");
        if (!this.connection.isClosed()) message.nak(Math.min(100 * 2 ** message.info.deliveryCount, 10_000));
      } finally {
        running.delete(message);
      }
    };
    const keepAlive = setInterval(() => running.forEach((message) => message.working()), ACK_WAIT_MS / 2);
    const messages = await this.client.consumers
      .getPullConsumerFor(info)
      .consume({ max_messages: 500, expires: PULL_MS, idle_heartbeat: PULL_MS / 2, callback: (message) => void settle(message) });
    const stop = (): void => {
      clearInterval(keepAlive);
      messages.stop();
      this.stops.delete(stop);
    };
    this.stops.add(stop);
    return stop;
  }

  close(): void {
    for (const stop of this.stops) stop();
  }
}
