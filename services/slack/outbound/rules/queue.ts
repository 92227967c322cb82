import { z } from "zod";
import { Channel } from "../../../../shared/protocol/entry.ts";

export const Place = z.object({ channel: z.string(), thread: z.string().optional() });
export type Place = z.infer<typeof Place>;

/** Names what a message shows. It is drawn when it is sent, so any number of changes cost one edit. */
export const Content = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("status"), mission: z.string() }),
  z.object({ kind: z.literal("request"), id: z.string(), deciders: z.array(z.string()) }),
  z.object({ kind: z.literal("reminder"), id: z.string(), deciders: z.array(z.string()) }),
  z.object({ kind: z.literal("arbitration"), id: z.string() }),
  z.object({ kind: z.literal("entry"), channel: Channel, seq: z.number() }),
  z.object({ kind: z.literal("reply"), to: z.string(), markdown: z.string(), page: z.number() }),
  z.object({ kind: z.literal("archive") }),
]);
export type Content = z.infer<typeof Content>;

const NewJob = z.object({ key: z.string(), thread: z.string().optional(), content: Content, edit: z.boolean(), notBefore: z.number() });
export type NewJob = z.infer<typeof NewJob>;

const Job = NewJob.extend({
  failures: z.number(),
  /** When an attempt began that may have posted the message. It must be looked for before another is made. */
  unsureSince: z.number().nullable(),
  /** Whether it changed while it was being sent. */
  stale: z.boolean(),
});
export type Job = z.infer<typeof Job>;

const Claim = z.object({ id: z.string(), key: z.string(), at: z.number() });

/** What is still to be sent to one Slack channel. One instance at a time holds the claim and calls Slack. */
export const Queue = z.object({
  channel: z.string(),
  version: z.number(),
  jobs: z.array(Job),
  claim: Claim.nullable(),
  /** Slack limits posts and edits apart. */
  postsAfter: z.number(),
  editsAfter: z.number(),
});
export type Queue = z.infer<typeof Queue>;

export const Outcome = z.discriminatedUnion("result", [
  z.object({ result: z.literal("done") }),
  /** The message is known not to be there, and nothing more was tried. */
  z.object({ result: z.literal("absent") }),
  z.object({ result: z.literal("limited"), until: z.number() }),
  z.object({ result: z.literal("failed"), unsure: z.boolean() }),
]);
export type Outcome = z.infer<typeof Outcome>;

export const QueueEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("added"), channel: z.string(), job: NewJob }),
  z.object({ type: z.literal("claimed"), id: z.string(), key: z.string() }),
  z.object({ type: z.literal("released"), outcome: Outcome }),
]);
export type QueueEvent = z.infer<typeof QueueEvent>;

/** Longer than a call to Slack may take, so that nobody takes over while a post can still arrive. */
export const CLAIM_MS = 12_000;
/** Changes to a status card within this time become one edit. */
export const STATUS_PACE_MS = 1500;
const LONGEST_BACKOFF_MS = 15_000;

export function add(queue: Queue | null, channel: string, job: NewJob): QueueEvent[] {
  const waiting = queue?.jobs.find(({ key }) => key === job.key);
  return waiting && (waiting.stale || queue?.claim?.key !== job.key) ? [] : [{ type: "added", channel, job }];
}

const isCard = (job: Job): boolean => job.content.kind === "request";

/** The job to send now, or when to look again; null when there is none. */
export function next(queue: Queue | null, now: number): Job | number | null {
  if (!queue || queue.jobs.length === 0) return null;
  if (queue.claim && queue.claim.at + CLAIM_MS > now) return queue.claim.at + CLAIM_MS;
  const work = queue.jobs.filter(({ content }) => content.kind !== "archive");
  const posts = work.filter(({ edit }) => !edit);
  const firstOfThread = new Map(posts.toReversed().map((job) => [job.thread, job]));
  const threadsWithCards = new Set(posts.filter(isCard).map(({ thread }) => thread));
  const candidates = work.length === 0 ? queue.jobs : work.filter((job) => job.edit || firstOfThread.get(job.thread) === job);
  const due = (job: Job): number => Math.max(job.notBefore, job.edit ? queue.editsAfter : queue.postsAfter);
  const rank = (job: Job): number => (job.edit ? (isCard(job) ? 1 : 3) : threadsWithCards.has(job.thread) ? 0 : 2);
  return candidates.filter((job) => due(job) <= now).sort((a, b) => rank(a) - rank(b))[0] ?? Math.min(...candidates.map(due));
}

function change(queue: Queue, key: string, to: (job: Job) => Partial<Job>): Queue {
  return { ...queue, jobs: queue.jobs.map((job) => (job.key === key ? { ...job, ...to(job) } : job)) };
}

function release(queue: Queue, claim: z.infer<typeof Claim>, outcome: Outcome, at: number): Queue {
  const job = queue.jobs.find(({ key }) => key === claim.key)!;
  switch (outcome.result) {
    case "done": {
      const notBefore = job.content.kind === "status" ? at + STATUS_PACE_MS : 0;
      const again = job.stale ? [{ ...job, edit: true, notBefore, failures: 0, unsureSince: null, stale: false }] : [];
      return { ...queue, jobs: [...queue.jobs.filter((each) => each !== job), ...again] };
    }
    case "absent":
      return change(queue, job.key, () => ({ unsureSince: null }));
    case "limited":
      return { ...queue, [job.edit ? "editsAfter" : "postsAfter"]: outcome.until };
    case "failed":
      return change(queue, job.key, () => ({
        failures: job.failures + 1,
        notBefore: at + Math.min(500 * 2 ** job.failures, LONGEST_BACKOFF_MS),
        unsureSince: job.unsureSince ?? (outcome.unsure ? claim.at : null),
      }));
  }
}

function apply(queue: Queue, event: QueueEvent, at: number): Queue {
  const { claim } = queue;
  switch (event.type) {
    case "added":
      if (queue.jobs.some(({ key }) => key === event.job.key)) return change(queue, event.job.key, () => ({ stale: true }));
      return { ...queue, channel: event.channel, jobs: [...queue.jobs, { ...event.job, failures: 0, unsureSince: null, stale: false }] };
    case "claimed": {
      // A claim that was never released belonged to a process that died, perhaps just after posting.
      const doubted = claim ? change(queue, claim.key, (job) => ({ unsureSince: job.unsureSince ?? claim.at })) : queue;
      return { ...change(doubted, event.key, () => ({ stale: false })), claim: { id: event.id, key: event.key, at } };
    }
    case "released":
      return claim ? { ...release(queue, claim, event.outcome, at), claim: null } : queue;
  }
}

export function evolve(before: Queue | null, event: QueueEvent, at: number): Queue {
  const queue = before ?? { channel: "", version: 0, jobs: [], claim: null, postsAfter: 0, editsAfter: 0 };
  return { ...apply(queue, event, at), version: queue.version + 1 };
}
