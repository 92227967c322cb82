import { App, type BlockButtonAction, type Receiver, type ReceiverEvent } from "@slack/bolt";
import { z } from "zod";
import { Verdict } from "../../../shared/protocol/request.ts";
import { STREAMS } from "../../../shared/protocol/subjects.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import { slackLogger } from "../api.ts";
import { ACTIONS } from "../cards/blocks.ts";
import { FORM } from "../cards/form.ts";
import { Bookmark } from "../cards/reader.ts";
import type { Desk } from "../desk.ts";
import { Homes } from "../follow/home.ts";
import { Place } from "../outbound/rules/queue.ts";
import { isDirect, type SlackMessage } from "../workspace.ts";
import { type Click, handleDecision, openForm, openReader } from "./decisions.ts";
import { Input, INPUT_SUBJECT, mentionOf, store } from "./input.ts";
import { handleCommand, handleMention } from "./mentions.ts";

const FORMS: Record<string, Verdict> = { [ACTIONS.note]: "approved", [ACTIONS.reject]: "rejected", [ACTIONS.answer]: "answered" };
const ModalState = z.object({ place: Place.optional() });
const FormState = ModalState.extend({ request: z.string(), verdict: Verdict });

function clickOf({ trigger_id, user, channel, message, view }: BlockButtonAction): Click {
  const click = { trigger: trigger_id, user: user.id };
  if (view?.type === "modal") return { ...click, view: view.id, ...ModalState.parse(JSON.parse(view.private_metadata)) };
  return { ...click, place: channel && { channel: channel.id, thread: message?.thread_ts as string | undefined } };
}

const nameOf = (user: { id: string; name?: string; username?: string }): string => user.name ?? user.username ?? user.id;

/** The Bolt app. Whatever changes anything is stored first and acknowledged second. */
export function createApp(desk: Desk, receiver: Receiver): App {
  const { bus, log, botToken } = desk;
  const homes = new Homes(desk);

  class StoringApp extends App {
    /** Bolt acknowledges an event before any listener runs, so a mention is stored here, ahead of that. */
    override async processEvent(delivery: ReceiverEvent): Promise<void> {
      const event = delivery.body.event as (SlackMessage & { type: string; channel: string }) | undefined;
      if (event?.type !== "app_mention" && event?.type !== "message") return super.processEvent(delivery);
      const mention = (event.type === "app_mention" || isDirect(event.channel)) && mentionOf(event.channel, event);
      if (mention) await store(bus, mention);
      await delivery.ack();
    }
  }
  // With `authorize`, Bolt does not call Slack at start, so the service comes up while Slack is down.
  const app = new StoringApp({
    receiver,
    authorize: () => Promise.resolve({ botToken }),
    logger: slackLogger(log),
    ignoreSelf: false,
    convoStore: false,
  });

  app.event("app_home_opened", async ({ event }) => {
    if (event.tab === "home") await homes.open(event.user);
  });

  app.command(/.*/, async ({ command, ack }) => {
    await store(bus, {
      type: "command",
      id: command.trigger_id,
      user: command.user_id,
      text: command.text,
      responseUrl: command.response_url,
    });
    await ack();
  });

  app.action<BlockButtonAction>(/.*/, async ({ body, action, ack }) => {
    const [name = "", detail] = action.action_id.split(":");
    const value = action.value ?? "";
    const click = clickOf(body);
    if (name === ACTIONS.approve) {
      const { trigger, ...where } = click;
      await store(bus, { type: "decision", id: trigger, request: value, verdict: "approved", text: "", name: nameOf(body.user), ...where });
    }
    await ack();
    if (name === ACTIONS.read) await openReader(desk, click, Bookmark.parse(JSON.parse(value)));
    else if (FORMS[name]) await openForm(desk, click, value, FORMS[name], detail);
  });

  app.view(FORM.callback, async ({ body: { user }, view, ack }) => {
    const text = view.state.values[FORM.block]?.[FORM.input]?.value?.trim();
    if (!text) return ack({ response_action: "errors", errors: { [FORM.block]: "Write a few words first." } });
    const state = FormState.parse(JSON.parse(view.private_metadata));
    await store(bus, { type: "decision", id: `${view.id}:${view.hash}`, ...state, text, user: user.id, name: nameOf(user) });
    await ack();
  });
  return app;
}

/** Acts on stored input, in order within a thread. */
export async function handleInput(desk: Desk): Promise<void> {
  const lanes = new Lanes();
  await desk.bus.streams.consume(STREAMS.queues, "slack-input", INPUT_SUBJECT, async (message) => {
    const input = desk.bus.streams.decode(message, Input);
    if (input?.type === "mention") await lanes.run(`${input.channel} ${input.thread}`, () => handleMention(desk, input));
    else if (input?.type === "decision") await handleDecision(desk, input);
    else if (input) await handleCommand(desk, input);
  });
}
