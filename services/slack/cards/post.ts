import type { Entry } from "../../../shared/protocol/entry.ts";
import { type Author, FLEET, headline, sameAuthor } from "../../../shared/protocol/names.ts";
import { context, dotted, inert, mention, type Message } from "./blocks.ts";
import { markdownPages } from "./markdown.ts";
import { type Document, excerpt } from "./reader.ts";

const POST_SIZE = 9000;

const LABELS: Partial<Record<Entry["kind"], string>> = {
  answer: ":speech_balloon: *Answer*",
  delivery: ":package: *Delivered*",
  ended: ":checkered_flag: *Round ended*",
  failure: ":warning: *Needs attention*",
  ruling: ":scales: *Ruling*",
  request: ":inbox_tray: *Request*",
};

/** Who speaks, in plain words. */
export function speaker(author: Author, project?: string, label?: string): string {
  const { role, name } = author;
  if (sameAuthor(author, FLEET)) return project ? `Fleet, for ${project}` : "Fleet";
  switch (role) {
    case "captain":
      return `Captain of ${name}`;
    case "pod":
      return project ? `Pod ${name} of ${project}` : `Pod ${name}`;
    case "specialist":
      return `Specialist ${name}`;
    case "guest":
      return `Outside agent ${name}`;
    case "operator":
      return label ? `Operator, for ${label}` : "Operator";
    default:
      return label ?? name;
  }
}

/** The person whom an entry is addressed to. */
export const personIn = (to: string | undefined): string | undefined => /^(?:council|member)\.(.+)$/.exec(to ?? "")?.[1];

function byline({ kind, author, project, label, to }: Entry): string {
  const person = personIn(to);
  return dotted(LABELS[kind], inert(speaker(author, project, label)), person && `to ${mention(person)}`);
}

export const entryPost = (entry: Entry): Message => ({
  text: inert(`${speaker(entry.author, entry.project, entry.label)}: ${headline(entry.text, 400)}`, 600),
  blocks: [context(byline(entry)), ...excerpt(entry.text, POST_SIZE, { channel: entry.channel, seq: entry.seq })],
});

export const entryDocument = (entry: Entry): Document => ({
  title: "Message",
  head: [context(byline(entry))],
  markdown: entry.text,
  foot: [],
});

/** The Operator's answer to a command, or an explanation. */
export const replyPages = (markdown: string): Message[] =>
  markdownPages(markdown, POST_SIZE).map((page, index) => ({ text: index === 0 ? inert(markdown, 1000) : "(continued)", blocks: [page] }));
