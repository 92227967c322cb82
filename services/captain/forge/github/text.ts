import { digest } from "../../../../shared/runtime/ids.ts";

export const TITLE_LIMIT = 256;
/** GitHub takes 65,536 characters. The rest is room for Fleet's marker and links. */
export const BODY_LIMIT = 60_000;

const LINKS_START = "<!-- fleet:links -->";
const LINKS_END = "<!-- /fleet:links -->";

export const clip = (text: string, limit: number): string =>
  text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, "")}…`;

/** Ends each of Fleet's comments. The token's user cannot tell them apart, being often a person who also reviews. */
export const markerFor = (key: string): string => `<!-- fleet:comment ${digest(key, 16)} -->`;

/** A marker within a person's quotation of Fleet does not count. */
export const isFleets = (body: string): boolean => /(^|\n)<!-- fleet:comment \w+ -->\s*$/.test(body);

/** A description with Fleet's section replaced, added or, for no text, removed. */
export function withLinks(body: string, markdown: string): string {
  const section = markdown ? `${LINKS_START}\n${markdown}\n${LINKS_END}` : "";
  const end = body.lastIndexOf(LINKS_END);
  const start = body.lastIndexOf(LINKS_START, end);
  if (end !== -1 && start !== -1) return body.slice(0, start) + section + body.slice(end + LINKS_END.length);
  return [body, section].filter(Boolean).join("\n\n");
}
