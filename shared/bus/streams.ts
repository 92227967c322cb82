import {
  AckPolicy,
  type JetStreamClient,
  type JetStreamManager,
  type JetStreamPublishOptions,
  type JsMsg,
  nanos,
  type NatsConnection,
} from "nats";
import type { Logger } from "pino";
import type { z } from "zod";
import { requireKnownFormat } from "../protocol/format.ts";
import { FORMAT } from "../protocol/subjects.ts";
import type { Link } from "./link.ts";
import { apiCode, fromJs, type Message } from "./message.ts";
import { Reader } from "./reader.ts";

const WRONG_LAST_SEQUENCE = [10071, 10164];
const ACK_WAIT_MS = 5000;
/** Also how long the client waits before it looks again for a server that did not answer. */
const PULL_MS = 5000;

/** Ends a subscription or a consumer. */
export type Stop = () => void;

const decoder = new TextDecoder();

export function parseJson(data: Uint8Array): unknown {
  try {
    return JSON.parse(decoder.decode(data));
  } catch {
    return undefined;
  }
}

/** JetStream, reduced to the few operations that Fleet is built on. */
export class Streams extends Reader {
  private readonly stops = new Set<Stop>();

  constructor(
    private readonly connection: NatsConnection,
    link: Link,
    client: JetStreamClient,
    manager: JetStreamManager,
    private readonly log: Logger,
  ) {
    super(link, client, manager);
  }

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

  async erase(stream: string, subject: string): Promise<void> {
    await this.link.sendToStore(() => this.manager.streams.purge(stream, { filter: subject }));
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
    const running = new Map<number, JsMsg>();
    const settle = async (message: JsMsg): Promise<void> => {
      // One acknowledgement serves all deliveries. Were a second handler to relieve the first, nothing would be left to redeliver.
      if (running.has(message.seq)) return;
      running.set(message.seq, message);
      try {
        await handle(fromJs(message));
        message.ack();
      } catch (err) {
        this.log.warn({ err, subject: message.subject, seq: message.seq }, "will retry a message");
        if (!this.connection.isClosed()) message.nak(Math.min(100 * 2 ** message.info.deliveryCount, 10_000));
      } finally {
        running.delete(message.seq);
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
