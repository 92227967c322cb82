import { ifRefused } from "../api.ts";
import { replyPages } from "../cards/post.ts";
import type { Desk } from "../desk.ts";
import type { Place } from "./rules/queue.ts";

/** Answers where everyone in the thread can see it. `to` names the input, so that it is answered once. */
export async function reply({ outbox }: Desk, place: Place, to: string, markdown: string): Promise<void> {
  for (const page of replyPages(markdown).keys()) await outbox.show(place, { kind: "reply", to, markdown, page });
}

/** Answers one person: where they acted if Slack allows it, and otherwise by DM. */
export async function whisper(desk: Desk, user: string, place: Place | undefined, to: string, markdown: string): Promise<void> {
  const [message, ...more] = replyPages(markdown);
  if (place && message && more.length === 0) {
    const shown = desk.client.chat.postEphemeral({ channel: place.channel, thread_ts: place.thread, user, ...message });
    if (await shown.catch(ifRefused(false))) return;
  }
  const channel = await desk.workspace.direct(user);
  if (channel) await reply(desk, { channel }, to, markdown);
}
