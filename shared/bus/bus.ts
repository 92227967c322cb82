import { connect, type JetStreamManager, type NatsConnection } from "nats";
import type { Logger } from "pino";
import { type ServiceName, subjects } from "../protocol/subjects.ts";
import type { Secrets } from "../runtime/secrets.ts";
import { Switchboard } from "./calls.ts";
import { Channels } from "./channels.ts";
import { Files } from "./files.ts";
import { Streams } from "./streams.ts";
import { Transcripts } from "./transcripts.ts";
import { Views } from "./views.ts";

export interface BusOptions {
  /** Also the NATS user. */
  service: ServiceName;
  url: string;
  password?: string;
  log: Logger;
  secrets: Secrets;
}

/** One service's connection to NATS. */
export class Bus {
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
    this.streams = new Streams(connection, client, manager, log);
    this.channels = new Channels(this.streams, secrets);
    this.calls = new Switchboard(connection, service, log, secrets);
    this.views = new Views(this.streams, (kind, key) => this.calls.call(kind.owner as "council", "rebuild", { view: kind.name, key }));
    this.transcripts = new Transcripts(this.streams, secrets);
    this.files = new Files(client);
  }

  static async connect(options: BusOptions): Promise<Bus> {
    const connection = await connect({
      servers: options.url.split(","),
      name: options.service,
      user: options.service,
      pass: options.password,
      inboxPrefix: subjects.inbox(options.service),
      maxReconnectAttempts: -1,
      reconnectTimeWait: 100,
      waitOnFirstConnect: true,
      pingInterval: 10_000,
      noAsyncTraces: true,
    });
    const bus = new Bus(connection, await connection.jetstreamManager({ checkAPI: false }), options);
    await bus.streams.ensure();
    return bus;
  }

  /** Resolves once the server has everything sent so far. */
  flush(): Promise<void> {
    return this.connection.flush();
  }

  close(): Promise<void> {
    this.streams.close();
    return this.connection.close();
  }
}
