import { z } from "zod";
import type { Bus } from "../../../shared/bus/bus.ts";
import { Verdict } from "../../../shared/protocol/request.ts";
import { subjects } from "../../../shared/protocol/subjects.ts";
import { Place } from "../outbound/rules/queue.ts";
import type { SlackMessage } from "../workspace.ts";

export const INPUT_SUBJECT = subjects.queue("slack", "input");

const SlackFile = z
  .object({ id: z.string(), name: z.string(), mimetype: z.string(), size: z.number(), url_private: z.string() })
  .partial()
  .catch({});

export const Mention = z.object({
  type: z.literal("mention"),
  id: z.string(),
  channel: z.string(),
  ts: z.string(),
  thread: z.string(),
  user: z.string(),
  text: z.string(),
  files: z.array(SlackFile),
});
export type Mention = z.infer<typeof Mention>;

export const Decision = z.object({
  type: z.literal("decision"),
  id: z.string(),
  request: z.string(),
  verdict: Verdict,
  text: z.string(),
  user: z.string(),
  name: z.string(),
  /** Where the card is, for an explanation. */
  place: Place.optional(),
  /** The modal that it was made in, which then shows the result. */
  view: z.string().optional(),
});
export type Decision = z.infer<typeof Decision>;

export const Command = z.object({
  type: z.literal("command"),
  id: z.string(),
  user: z.string(),
  text: z.string(),
  responseUrl: z.string(),
});
export type Command = z.infer<typeof Command>;

/** Something that a person did, stored before Slack is told that it arrived. */
export const Input = z.discriminatedUnion("type", [Mention, Decision, Command]);
export type Input = z.infer<typeof Input>;

export async function store(bus: Bus, input: Input): Promise<void> {
  await bus.streams.add(INPUT_SUBJECT, input, input.id);
}

const WRITTEN_BY_A_PERSON = [undefined, "file_share", "thread_broadcast", "me_message"];

/** Its id is the message's, so that a retry, an edit and a catch-up are all the same input. */
export function mentionOf(channel: string, message: SlackMessage): Mention | undefined {
  const { ts, thread_ts, user, bot_id, subtype, text = "", files = [] } = message;
  if (!ts || !user || bot_id || !WRITTEN_BY_A_PERSON.includes(subtype)) return undefined;
  return Mention.parse({ type: "mention", id: `slack:${channel}:${ts}`, channel, ts, thread: thread_ts ?? ts, user, text, files });
}
