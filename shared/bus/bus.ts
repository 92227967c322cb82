import type { JetStreamManager, NatsConnection } from "nats";
import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import type { Secrets } from "../runtime/secrets.ts";
import { Switchboard } from "./calls.ts";
import { Channels } from "./channels.ts";
import { connectTo, type Login } from "./connection.ts";
import { Files } from "./files.ts";
import { Layout } from "./layout.ts";
import { Link } from "./link.ts";
import { Streams } from "./streams.ts";
import { Transcripts } from "./transcripts.ts";
import { Views } from "./views.ts";

const ANSWER_MS = 2000;

export interface BusOptions extends Login {
  /** FLEET_NATS_REPLICAS. */
  replicas?: string;
  log: Logger;
  secrets: Secrets;
}

/** One service's connection to NATS. */
export class Bus {
  readonly layout: Layout;
  readonly streams: Streams;
  readonly channels: Channels;
  readonly views: Views;
  readonly transcripts: Transcripts;
  readonly files: Files;
  readonly calls: Switchboard;

  private constructor(
    private readonly connection: NatsConnection,
    manager: JetStreamManager,
    { service, log, secrets }: BusOptions,
  ) {
    const client = connection.jetstream();
    const link = new Link(connection);
    this.layout = new Layout(manager, log);
    this.streams = new Streams(connection, link, client, manager, log);
    this.channels = new Channels(this.streams, secrets);
    this.calls = new Switchboard(connection, link, service, log, secrets);
    this.views = new Views(this.streams, (kind, key) => this.calls.call(kind.owner as "council", "rebuild", { view: kind.name, key }));
    this.transcripts = new Transcripts(this.streams, secrets);
    this.files = new Files(client);
  }

  static async connect(options: BusOptions): Promise<Bus> {
    const connection = await connectTo(options);
    const bus = new Bus(connection, await connection.jetstreamManager({ checkAPI: false }), options);
    await bus.layout.ensure(connection.info!, options.replicas);
    return bus;
  }

  /** Resolves once the server has everything sent so far. */
  flush(): Promise<void> {
    return this.connection.flush();
  }

  /** Whether the server answers within a moment. */
  answers(): Promise<boolean> {
    return Promise.race([this.flush().then(() => true), delay(ANSWER_MS, false, { ref: false })]).catch(() => false);
  }

  close(): Promise<void> {
    this.streams.close();
    return this.connection.close();
  }
}
