import { arbitrationChannel } from "../../../shared/protocol/entry.ts";
import type { Person } from "../../../shared/protocol/names.ts";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { CALL_TIMEOUT_MS, ifRefused } from "../api.ts";
import { replyPages } from "../cards/post.ts";
import type { Desk } from "../desk.ts";
import { reply, whisper } from "../outbound/replies.ts";
import { isOwn } from "../workspace.ts";
import { admit } from "./admission.ts";
import { gather, readable } from "./context.ts";
import type { Command, Mention } from "./input.ts";

const WORDLESS = "Take on what this thread asks for.";
const UNREAD_THREAD =
  "Slack did not let me read the earlier messages of this thread, so the mission has only yours. `fleet doctor` checks the scopes.";
const RESPONSES_PER_URL = 5;

/** Passes a mention to the Operator, and gives the mission that took it. */
async function pass(desk: Desk, mention: Mention, person: Person, known: string | undefined): Promise<string | undefined> {
  const { bus, workspace, config } = desk;
  const { id, channel, ts, files } = mention;
  const thread = { channel, thread: mention.thread };
  const answer = async (markdown: string): Promise<undefined> => void (await reply(desk, thread, id, markdown));
  const isReply = thread.thread !== ts;
  const text = await readable(desk, mention.text);

  const isBare = text === "" && files.length === 0 && (!isReply || known !== undefined);
  const command = await bus.calls.call("operator", "command", { person, text: isBare ? "help" : text, thread });
  if (isRefusal(command)) return answer(command.message);
  if (command.reply !== null) return answer(command.reply);

  const room = await desk.memory.rooms.load(channel);
  if (room) {
    const posted = await bus.calls.call("operator", "post", { id, person, channel: arbitrationChannel(room.arbitration), text });
    return isRefusal(posted) ? answer(posted.message) : undefined;
  }

  const messages = isReply && !known ? await workspace.messages(thread).catch(ifRefused(null)) : [];
  const self = await workspace.self();
  // A reply under one of Fleet's own cards belongs to that card's mission.
  const mission = known ?? (messages?.[0] && (await workspace.tagOf(messages[0])).mission);
  const earlier = (messages ?? []).filter((each) => Number(each.ts) < Number(ts) && !isOwn(each, self));
  const { context, attachments, omissions } = await gather(desk, earlier, files);
  const defaultProject = Object.entries(config().projects).find(([, project]) => project.channel === channel)?.[0];
  const asked = await bus.calls.call("operator", "ask", {
    id,
    person,
    text: text || WORDLESS,
    thread,
    mission,
    defaultProject,
    context,
    attachments,
  });
  if (isRefusal(asked)) return answer(asked.message);
  const gaps = [...(messages ? [] : [UNREAD_THREAD]), ...omissions];
  if (gaps.length > 0) await whisper(desk, person.id, thread, id, gaps.join("\n\n"));
  return asked.mission;
}

export async function handleMention(desk: Desk, mention: Mention): Promise<void> {
  const { id, channel, thread, ts, user } = mention;
  const key = `${channel}-${thread.replace(".", "-")}`;
  // The queue forgets the ids of handled inputs when NATS restarts, and a catch-up would then repeat an old "stop".
  const known = await desk.memory.threads.load(key);
  if (known?.handled.includes(ts)) return;

  const person = await admit(desk, user);
  let mission: string | undefined;
  if (isRefusal(person)) await whisper(desk, user, { channel, thread: thread === ts ? undefined : thread }, id, person.message);
  else if (person) {
    desk.client.reactions.add({ channel, timestamp: ts, name: "eyes" }).catch((err: unknown) => desk.log.debug({ err }, "could not react"));
    mission = await pass(desk, mention, person, known?.mission);
  }
  await desk.memory.threads.update(key, (before) => ({ handled: [...(before?.handled ?? []), ts], mission: before?.mission ?? mission }));
}

async function commandReply(desk: Desk, { user, text }: Command): Promise<string> {
  const person = await admit(desk, user);
  if (!person || isRefusal(person)) return person?.message ?? "";
  const result = await desk.bus.calls.call("operator", "command", { person, text: (await readable(desk, text)) || "help" });
  if (isRefusal(result)) return result.message;
  return (
    result.reply ?? "That is not a command; `/fleet help` lists them. To ask for work, mention me in a channel or write to me directly."
  );
}

/** Answers `/fleet`, privately and also in channels that the bot is not in. */
export async function handleCommand(desk: Desk, command: Command): Promise<void> {
  for (const page of replyPages(await commandReply(desk, command)).slice(0, RESPONSES_PER_URL)) {
    // A failure is not retried, since that would run the command again.
    await fetch(command.responseUrl, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ response_type: "ephemeral", ...page }),
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
    }).catch((err: unknown) => desk.log.warn({ err }, "could not answer a slash command"));
  }
}
