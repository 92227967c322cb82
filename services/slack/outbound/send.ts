import { digest } from "../../../shared/runtime/ids.ts";
import { CALL_TIMEOUT_MS, mayHaveHappened, refusalOf, retryAfterMs } from "../api.ts";
import type { Desk } from "../desk.ts";
import { showPrivately } from "../follow/requests.ts";
import { draw } from "./draw.ts";
import type { Job, Outcome, Place } from "./rules/queue.ts";

/** How far Slack's clock may be behind ours. */
const CLOCK_MARGIN_MS = 10 * 60_000;
const DONE: Outcome = { result: "done" };

async function findPost({ workspace }: Desk, place: Place, key: string, since: number): Promise<string | undefined> {
  for (const message of await workspace.messages(place, since - CLOCK_MARGIN_MS)) {
    if ((await workspace.tagOf(message)).key === key) return message.ts;
  }
  return undefined;
}

async function attempt(desk: Desk, channel: string, job: Job, claimEnds: number): Promise<Outcome> {
  const { client, memory } = desk;
  const { key, thread, content } = job;
  if (content.kind === "archive") {
    await client.conversations.archive({ channel });
    await memory.posts.update(key, () => ({ ts: null, hash: "", at: Date.now() }));
    return DONE;
  }

  const post = await memory.posts.load(key);
  let ts = post?.ts ?? undefined;
  if (!ts && job.unsureSince !== null) {
    ts = await findPost(desk, { channel, thread }, key, job.unsureSince);
    if (!ts) return { result: "absent" };
  }
  const drawn = await draw(desk, content);
  const hash = digest(JSON.stringify(drawn));
  if (!drawn || post?.hash === hash) return DONE;
  // A call that could outlast the claim could arrive after another instance has looked for it and posted again.
  if (Date.now() + CALL_TIMEOUT_MS > claimEnds) return { result: "failed", unsure: false };

  const { mission, ...message } = drawn;
  if (ts) await client.chat.update({ channel, ts, ...message });
  else {
    const metadata = { event_type: "fleet_post", event_payload: { key, ...(mission && { mission }) } };
    ({ ts } = await client.chat.postMessage({
      channel,
      thread_ts: thread,
      ...message,
      metadata,
      unfurl_links: false,
      unfurl_media: false,
    }));
  }
  await memory.posts.update(key, () => ({ ts: ts!, hash, at: Date.now() }));
  return DONE;
}

/** Makes one attempt at a job of the outbox. */
export async function send(desk: Desk, channel: string, job: Job, claimEnds: number): Promise<Outcome> {
  const { key, content } = job;
  try {
    return await attempt(desk, channel, job, claimEnds).catch(async (error: unknown) => {
      const refusal = refusalOf(error);
      if (refusal === undefined) throw error;
      desk.log.warn({ channel, kind: content.kind, refusal }, "Slack refused a message; `fleet doctor` may name the fix");
      if (content.kind === "request" && !job.edit) await showPrivately(desk, content.id, content.deciders, channel);
      // A message that may be there already is given up rather than repeated.
      if (job.unsureSince !== null) await desk.memory.posts.update(key, (post) => post ?? { ts: null, hash: "", at: Date.now() });
      return DONE;
    });
  } catch (err) {
    const wait = retryAfterMs(err);
    if (wait !== undefined) return { result: "limited", until: Date.now() + wait };
    desk.log.warn({ err, channel, kind: content.kind }, "will try Slack again");
    return { result: "failed", unsure: mayHaveHappened(err) };
  }
}
