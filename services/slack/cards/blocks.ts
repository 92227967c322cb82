import type { types } from "@slack/bolt";

export type Block = types.KnownBlock;

export interface Message {
  /** What a notification shows. */
  text: string;
  blocks: Block[];
}

export const ACTIONS = {
  approve: "approve",
  note: "approve-with-note",
  reject: "reject",
  answer: "answer",
  read: "read",
} as const;

const SLACK_USER = /^[UW][A-Z0-9_]+$/;

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, "")}…`;
}

/** Puts an invisible joiner into whatever Slack could take for a broadcast, wherever the text ends up. */
export const defuse = (text: string): string => text.replace(/(@|<!)(?=(here|channel|everyone|subteam)\b)/gi, "$1\u2060");

/** Untrusted text for mrkdwn, on one line and at most `length` characters once escaped. */
export function inert(text: string, length = 300): string {
  const escaped = defuse(text.replace(/\s+/g, " ").trim()).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return clip(escaped, length).replace(/&\w*…$/, "…");
}

export const isWebUrl = (url: string): boolean => /^https?:\/\/[^\s<>|]{1,500}$/i.test(url);

/** A link whose address Fleet itself supplies. A plain git remote has no web page to link to. */
export const link = (url: string, label: string): string => (isWebUrl(url) ? `<${inert(url, 2500)}|${inert(label)}>` : inert(label));

export const mention = (id: string, name = id): string => (SLACK_USER.test(id) ? `<@${id}>` : inert(name, 80));
export const mentions = (ids: string[]): string =>
  ids
    .slice(0, 30)
    .map((id) => mention(id))
    .join(" ");

/** A moment, in each reader's own time zone. */
export const moment = (at: number): string =>
  `<!date^${Math.floor(at / 1000)}^{date_short_pretty} at {time}|${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC>`;

export const dotted = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join("  ·  ");
export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const plain = (text: string): types.PlainTextElement => ({ type: "plain_text", text });
const mrkdwn = (text: string): types.MrkdwnElement => ({ type: "mrkdwn", text: clip(text, 3000), verbatim: true });

export const section = (text: string, accessory?: types.Button): Block => ({ type: "section", text: mrkdwn(text), accessory });
export const context = (text: string): Block => ({ type: "context", elements: [mrkdwn(text)] });
export const header = (text: string): Block => ({ type: "header", text: plain(text) });
export const divider: Block = { type: "divider" };
export const actions = (elements: types.Button[]): Block[] => (elements.length > 0 ? [{ type: "actions", elements }] : []);

export const button = (label: string, action: string, value: string, style?: "primary" | "danger"): types.Button => ({
  type: "button",
  text: plain(clip(label, 75)),
  action_id: action,
  value,
  style,
});
