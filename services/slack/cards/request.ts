import type { types } from "@slack/bolt";
import { shortCommit } from "../../../shared/protocol/names.ts";
import type { InboxItem, Request, RequestKind } from "../../../shared/protocol/request.ts";
import { positionsText } from "./arbitration.ts";
import {
  ACTIONS,
  actions,
  type Block,
  button,
  context,
  divider,
  dotted,
  inert,
  link,
  mention,
  mentions,
  type Message,
  moment,
  section,
} from "./blocks.ts";
import { fenced } from "./markdown.ts";
import { speaker } from "./post.ts";
import { type Document, excerpt, readButton } from "./reader.ts";
import { checksLine } from "./status.ts";

const CARD_SIZE = 5000;
/** A closed card shrinks, to keep the thread short. */
const CLOSED_SIZE = 1500;
const MOST_NOTES = 4;

export const KINDS: Record<RequestKind, { icon: string; name: string }> = {
  plan: { icon: ":clipboard:", name: "Plan" },
  merge: { icon: ":twisted_rightwards_arrows:", name: "Merge" },
  invitation: { icon: ":envelope:", name: "Invitation" },
  question: { icon: ":question:", name: "Question" },
  ruling: { icon: ":scales:", name: "Ruling" },
  permission: { icon: ":key:", name: "Permission" },
  budget: { icon: ":moneybag:", name: "Budget" },
};

const SURFACES = { slack: "", cli: " on the command line", console: " in the console", mcp: " through MCP", github: " on GitHub" };
const VERDICTS = {
  approved: ":white_check_mark: *Approved*",
  rejected: ":no_entry_sign: *Rejected*",
  answered: ":speech_balloon: *Answered*",
};

const subject = ({ kind, project, parties }: InboxItem): string => `${KINDS[kind].name} for ${inert((parties ?? [project]).join(", "))}`;
export const requestHeading = (item: InboxItem): string => `${KINDS[item.kind].icon} *${subject(item)}: ${inert(item.title)}*`;

function buttons({ id, kind, approvable, positions = [] }: Request): types.Button[] {
  if (kind === "question") {
    return [button("Answer", ACTIONS.answer, id, "primary"), ...(approvable ? [button("Approve", ACTIONS.approve, id)] : [])];
  }
  if (kind === "ruling") {
    const holders = new Set(positions.filter(({ stance }) => stance === "hold").map(({ project }) => project));
    const sides = [...holders].slice(0, 8).map((project) => button(`Side with ${project}`, `${ACTIONS.answer}:${project}`, id));
    return [button("Rule", ACTIONS.answer, id, "primary"), ...sides];
  }
  return [
    button("Approve", ACTIONS.approve, id, "primary"),
    button("Approve with a note", ACTIONS.note, id),
    button("Reject", ACTIONS.reject, id, "danger"),
  ];
}

function head(request: Request): Block[] {
  const { by, project, revision, mission, merge, notes = [] } = request;
  const shortRevision = /^[0-9a-f]{40,}$/.test(revision) ? shortCommit(revision) : inert(revision, 40);
  return [
    section(requestHeading(request)),
    context(
      dotted(
        inert(speaker(by, request.parties ? undefined : project)),
        revision && `revision \`${shortRevision}\``,
        `mission \`${mission}\``,
      ),
    ),
    ...(merge ? [section(dotted(link(merge.url, `Pull request #${merge.number}`), checksLine(merge.checks) ?? "No checks reported"))] : []),
    ...notes.slice(0, MOST_NOTES).map((note) => section(`:warning: ${inert(note, 500)}`)),
  ];
}

function body({ body, merge, positions, notes = [] }: Request): string {
  return [
    // Fleet's own facts come first, where an unclosed fence in the agent's text cannot swallow them.
    merge?.diffstat.trim() && fenced(merge.diffstat.trimEnd()),
    merge?.sinceLastReview && `**Since the last review**\n\n${fenced(merge.sinceLastReview.trimEnd())}`,
    ...notes.slice(MOST_NOTES),
    body,
    positions && positionsText(positions),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function foot(request: Request, deciders: string[]): Block[] {
  const { state, effect, decision, lapsed } = request;
  if (state === "open") {
    const waiting =
      deciders.length > 0
        ? `Waiting for ${mentions(deciders)}`
        : "No Council member is on Slack: add their user ids under `council` in fleet.yaml, or use `fleet inbox`.";
    return [divider, section(`:arrow_right: ${inert(effect, 600)}`), ...actions(buttons(request)), context(waiting)];
  }
  const lines: string[] = [];
  if (decision) {
    const { verdict, by, at, text } = decision;
    lines.push(`${VERDICTS[verdict]} by ${by.surface === "slack" ? mention(by.id) : inert(by.name)}${SURFACES[by.surface]}, ${moment(at)}`);
    if (text.trim()) lines.push(`> ${inert(text, 1500)}`);
  }
  if (lapsed) lines.push(`:hourglass: *Lapsed* ${moment(lapsed.at)}: ${inert(lapsed.reason, 600)}`);
  return [divider, section(lines.join("\n") || state)];
}

export function requestCard(request: Request, deciders: string[]): Message {
  const isOpen = request.state === "open";
  const words = `${subject(request)}: ${inert(request.title)}`;
  return {
    text: isOpen ? `${words} ${mentions(deciders)}`.trim() : `${words} (${request.state})`,
    blocks: [
      ...head(request),
      ...excerpt(body(request), isOpen ? CARD_SIZE : CLOSED_SIZE, { request: request.id }),
      ...foot(request, deciders),
    ],
  };
}

export const requestDocument = (request: Request, deciders: string[]): Document => ({
  title: KINDS[request.kind].name,
  head: head(request),
  markdown: body(request),
  foot: foot(request, deciders),
});

export function reminder(request: Request, deciders: string[]): Message {
  const text = `Still waiting for ${mentions(deciders) || "the Council"}. ${subject(request)}: ${inert(request.title)}`;
  return { text, blocks: [section(`:bell: ${text}`, readButton("Review", { request: request.id }))] };
}
