import type { types } from "@slack/bolt";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import type { Request, Verdict } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { arbitrationDocument } from "../cards/arbitration.ts";
import { fenced } from "../cards/markdown.ts";
import { decisionForm } from "../cards/form.ts";
import { entryDocument } from "../cards/post.ts";
import { type Bookmark, type Document, reader, type Reading } from "../cards/reader.ts";
import { requestDocument } from "../cards/request.ts";
import type { Desk } from "../desk.ts";
import { decidersOf } from "../follow/deciders.ts";
import { whisper } from "../outbound/replies.ts";
import type { Place } from "../outbound/rules/queue.ts";
import { slackPerson } from "./admission.ts";
import type { Decision } from "./input.ts";

/** A press of a button. */
export interface Click {
  trigger: string;
  user: string;
  place?: Place;
  /** The modal that the button is in. */
  view?: string;
}

async function documentOf({ bus, config }: Desk, reading: Reading): Promise<Document | null | undefined> {
  if ("request" in reading) {
    const request = await bus.views.get(VIEWS.request, reading.request);
    return request && requestDocument(request, decidersOf(config(), request));
  }
  if ("arbitration" in reading) {
    const arbitration = await bus.views.get(VIEWS.arbitration, reading.arbitration);
    return arbitration && arbitrationDocument(arbitration);
  }
  const entry = await bus.channels.at(reading.channel, reading.seq);
  return entry && entryDocument(entry);
}

/** Opens a modal, or replaces the one that the button is in. `state` comes back with whatever is done in it. */
async function present(desk: Desk, { trigger, user, place, view: view_id }: Click, modal: types.ModalView, state = {}): Promise<void> {
  const view = { ...modal, private_metadata: JSON.stringify({ place, ...state }) };
  try {
    await (view_id ? desk.client.views.update({ view_id, view }) : desk.client.views.open({ trigger_id: trigger, view }));
  } catch (err) {
    desk.log.warn({ err }, "could not open a modal");
    await whisper(desk, user, place, trigger, "Slack did not open the dialog in time. Nothing has changed; press the button again.");
  }
}

const GONE = "This fleet has no record of that. It may belong to another Fleet home; `/fleet inbox` lists what is open.";

export async function openReader(desk: Desk, click: Click, bookmark: Bookmark): Promise<void> {
  const document = await documentOf(desk, bookmark.reading);
  await (document ? present(desk, click, reader(document, bookmark)) : whisper(desk, click.user, click.place, click.trigger, GONE));
}

/** Spares someone writing a text that the council service would refuse. */
function whyNot({ config }: Desk, request: Request, user: string): string | undefined {
  if (request.lapsed) return `This request has lapsed: ${request.lapsed.reason}`;
  if (request.decision) return `This request was already ${request.decision.verdict} by ${request.decision.by.name}.`;
  if (decidersOf(config(), request).includes(user)) return undefined;
  return `Only the Council of ${(request.parties ?? [request.project]).join(" and ")} can decide this. The card names who that is.`;
}

export async function openForm(desk: Desk, click: Click, id: string, verdict: Verdict, side?: string): Promise<void> {
  const request = await desk.bus.views.get(VIEWS.request, id);
  const obstacle = request ? whyNot(desk, request, click.user) : GONE;
  if (obstacle) await whisper(desk, click.user, click.place, click.trigger, obstacle);
  else await present(desk, click, decisionForm(request!, verdict, side), { request: id, verdict });
}

export async function handleDecision(desk: Desk, { id, request, verdict, text, user, name, place, view }: Decision): Promise<void> {
  const result = await desk.bus.calls.call("council", "decide", { id: request, person: slackPerson(user, name), verdict, text });
  if (isRefusal(result)) await whisper(desk, user, place, id, text ? `${result.message}\n\nYou wrote:\n\n${fenced(text)}` : result.message);
  const document = view && (await documentOf(desk, { request }));
  if (!document) return;
  const lastPage = { ...reader(document, { reading: { request }, page: Infinity }), private_metadata: JSON.stringify({ place }) };
  // The person may have closed the modal by now, and the card shows the decision anyway.
  await desk.client.views
    .update({ view_id: view, view: lastPage })
    .catch((err: unknown) => desk.log.debug({ err }, "could not update a modal"));
}
