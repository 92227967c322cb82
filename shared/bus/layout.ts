import {
  DiscardPolicy,
  type JetStreamManager,
  nanos,
  NatsError,
  RetentionPolicy,
  type ServerInfo,
  StorageType,
  type StreamConfig,
} from "nats";
import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import { requireKnownFormat } from "../protocol/format.ts";
import { FILE_BUCKET, FORMAT, STREAMS } from "../protocol/subjects.ts";
import { chooseReplicas, requireSafe } from "./replicas.ts";

const DAY = 24 * 3600_000;
const TRANSCRIPT_DAYS = 90;
const ATTEMPTS = 10;
const LABEL = "Fleet, format ";

const CONFIGS: Partial<StreamConfig>[] = [
  {
    name: STREAMS.channels,
    subjects: ["fleet.mission.*.*.*", "fleet.address.*.*.*", "fleet.arbitration.*.*.*"],
    duplicate_window: nanos(DAY),
  },
  { name: STREAMS.ledgers, subjects: ["fleet.ledger.>"] },
  { name: STREAMS.views, subjects: ["fleet.view.>"], max_msgs_per_subject: 1 },
  { name: STREAMS.transcripts, subjects: ["fleet.transcript.>"], max_age: nanos(TRANSCRIPT_DAYS * DAY) },
  { name: STREAMS.queues, subjects: ["fleet.queue.>"], retention: RetentionPolicy.Workqueue, duplicate_window: nanos(2 * DAY) },
  {
    name: `OBJ_${FILE_BUCKET}`,
    subjects: [`$O.${FILE_BUCKET}.C.>`, `$O.${FILE_BUCKET}.M.>`],
    allow_rollup_hdrs: true,
    discard: DiscardPolicy.New,
  },
];

/** The streams themselves: that they exist, and that this release and this server may use them. */
export class Layout {
  constructor(
    private readonly manager: JetStreamManager,
    private readonly log: Logger,
  ) {}

  async ensure(server: Pick<ServerInfo, "version" | "cluster">, askedReplicas: string | undefined): Promise<void> {
    const replicas = chooseReplicas(server, askedReplicas);
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.create(server, replicas);
      } catch (error) {
        // A cluster answers nothing while it elects a leader, or while another service makes the same stream.
        if (!server.cluster || !(error instanceof NatsError) || attempt === ATTEMPTS) throw error;
        await delay(1000);
      }
    }
  }

  /** For each durable consumer, the messages that its service has not finished with. */
  async backlogs(): Promise<{ consumer: string; messages: number }[]> {
    const backlogs = [];
    for (const stream of Object.values(STREAMS)) {
      for await (const { config, num_pending, num_ack_pending } of this.manager.consumers.list(stream)) {
        if (config.durable_name) backlogs.push({ consumer: config.durable_name, messages: num_pending + num_ack_pending });
      }
    }
    return backlogs;
  }

  private async create(server: Pick<ServerInfo, "version">, replicas: number): Promise<void> {
    const { streams } = this.manager;
    const existing = await streams.names().next();
    if (existing.includes(STREAMS.ledgers)) {
      const { description = "", num_replicas } = (await streams.info(STREAMS.ledgers)).config;
      requireKnownFormat(Number(description.slice(LABEL.length)), "The data in NATS");
      requireSafe(server, num_replicas, "reduce Fleet's streams to one replica");
      if (num_replicas < replicas) this.log.warn({ has: num_replicas, wanted: replicas }, "the streams were made with fewer replicas");
    }
    for (const config of CONFIGS.filter(({ name }) => !existing.includes(name!))) {
      await streams.add({ storage: StorageType.File, num_replicas: replicas, description: `${LABEL}${FORMAT}`, ...config });
    }
  }
}
