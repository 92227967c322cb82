import { setTimeout as delay } from "node:timers/promises";
import type { Bus } from "../../../shared/bus/bus.ts";
import { accepted } from "../../../shared/bus/calls.ts";
import { Ledgers } from "../../../shared/bus/ledger.ts";
import { refuse } from "../../../shared/protocol/refusal.ts";
import type { ViewKind } from "../../../shared/protocol/views.ts";
import { digest, randomId } from "../../../shared/runtime/ids.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { Memory } from "../records.ts";
import {
  add,
  CLAIM_MS,
  type Content,
  evolve,
  type Job,
  next,
  type Outcome,
  type Place,
  Queue,
  QueueEvent,
  STATUS_PACE_MS,
} from "./rules/queue.ts";

const VIEW: ViewKind<Queue> = { name: "slack-outbox", owner: "slack", schema: Queue };
/** A queue must fit in one NATS message. Past this, new output waits where it came from. */
const FULLEST = 250_000;
const EDITED_IN_PLACE: Content["kind"][] = ["status", "request", "arbitration"];

export type Send = (channel: string, job: Job, claimEnds: number) => Promise<Outcome>;

/** Names a message by where it is and what it shows. */
export const postKey = ({ channel, thread }: Place, content: Content): string =>
  digest(JSON.stringify([channel, thread, content], ["kind", "mission", "id", "channel", "seq", "to", "page"]), 24);

/** The durable queue of everything that Fleet posts or edits, with one ledger per Slack channel. */
export class Outbox {
  private readonly queues: Ledgers<Queue, QueueEvent>;
  private readonly lanes = new Lanes();
  private readonly drains = new Map<string, { version: number; superseded: AbortController }>();
  private closing = false;

  constructor(
    private readonly bus: Bus,
    private readonly memory: Memory,
  ) {
    this.queues = new Ledgers(bus, { view: VIEW, event: QueueEvent, evolve });
  }

  /** Posts the content here, or brings the message that shows it up to date. Safe to repeat. */
  async show(place: Place, content: Content): Promise<void> {
    const key = postKey(place, content);
    const post = await this.memory.posts.load(key);
    if (post && !(post.ts && EDITED_IN_PLACE.includes(content.kind))) return;
    const notBefore = post && content.kind === "status" ? post.at + STATUS_PACE_MS : 0;
    const job = { key, thread: place.thread, content, edit: post !== null, notBefore };
    accepted(
      await this.queues.run(place.channel, (queue) =>
        JSON.stringify(queue).length > FULLEST ? refuse("full", "This channel's queue is full for now.") : add(queue, place.channel, job),
      ),
    );
  }

  /** The latest view of a queue stays unacknowledged until the queue is empty, so another instance gets it if this one dies. */
  async start(send: Send): Promise<void> {
    await this.bus.views.consume("slack-outbox", VIEW, async ({ channel, version }) => {
      const earlier = this.drains.get(channel);
      if (earlier && earlier.version > version) return;
      earlier?.superseded.abort();
      const superseded = new AbortController();
      this.drains.set(channel, { version, superseded });
      await this.lanes.run(channel, () => this.drain(channel, send, superseded.signal));
    });
  }

  /** Lets calls in flight finish, so that the next process need not wait for their claims to run out. */
  async stop(): Promise<void> {
    this.closing = true;
    for (const { superseded } of this.drains.values()) superseded.abort();
    await Promise.all([...this.drains.keys()].map((channel) => this.lanes.run(channel, () => Promise.resolve())));
  }

  async rebuild(view: string, channel: string): Promise<void> {
    if (view === VIEW.name) await this.queues.load(channel);
  }

  private async drain(channel: string, send: Send, superseded: AbortSignal): Promise<void> {
    while (!superseded.aborted && !this.closing) {
      const id = randomId();
      let choice = null as ReturnType<typeof next>;
      const queue = accepted(
        await this.queues.run(channel, (state, now) => {
          choice = next(state, now);
          return choice !== null && typeof choice === "object" ? [{ type: "claimed", id, key: choice.key }] : [];
        }),
      );
      if (choice === null) return;
      if (typeof choice === "number") {
        await delay(Math.max(choice - Date.now(), 1), undefined, { signal: superseded }).catch(() => {});
      } else if (queue?.claim?.id === id) {
        const { key, at } = queue.claim;
        const outcome = await send(
          channel,
          queue.jobs.find((job) => job.key === key)!,
          at + CLAIM_MS,
        );
        await this.queues.run(channel, (state) => (state?.claim?.id === id ? [{ type: "released", outcome }] : []));
      }
    }
    if (this.closing) throw new Error("Shutting down; the next process sends the rest.");
  }
}
