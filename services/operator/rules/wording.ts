import { withoutCode } from "./references.ts";

const QUOTES = /["'`*<>“”„‘’«»「」]/g;
const SKIP_PLAN = /(?<=^|\s)(?:--|[—–])skip-plan(?=[\s:,.]|$) ?/i;
const NOUN = String.raw`(?:repo|repository|project)`;

/** "In short: …" names no project. */
const IDIOMS =
  /^(addition|advance|brief|case|conclusion|detail|essence|fact|future|general|parallel|particular|practice|short|summary|theory)$/i;
const FILE_NAME = /^(?!.*(:\/\/|\.git$)).*\.[a-z]\w{0,4}$/i;

/** The colon that ends a heading, rather than one in a URL. */
export const UP_TO_COLON = /^(.{1,500}?)\s{0,9}(?:：|:(?!\/\/|\d+\/|[\w.-]+\/))/;

/** A name without the quotes, code marks and brackets that people put around it. */
export const unquoted = (name: string): string => name.replace(QUOTES, "").trim();

export const withoutMention = (text: string): string => text.trim().replace(/^@operator\b[\s:,]*/i, "");

/** Takes `--skip-plan` out of a request. Phones turn its two hyphens into a dash. Quoted lines and code do not count. */
export function takeSkipPlan(text: string): { text: string; skipPlan: boolean } {
  let skipPlan = false;
  const kept = text.replace(
    new RegExp(`\`\`\`[^]*?(?:\`\`\`|$(?![^]))|\`[^\`\n]*\`|^>.*|(${SKIP_PLAN.source})`, "gim"),
    (all, flag?: string) => {
      skipPlan ||= flag !== undefined;
      return flag === undefined ? all : "";
    },
  );
  return { text: kept.trim(), skipPlan };
}

export interface Heading {
  names: string[];
  /** Whether the words can only be meant as projects, so that an unknown one is a mistake. */
  certain: boolean;
}

/** The readings of how a request starts, such as "in api and web: …", best first. */
export function headings(text: string): Heading[] {
  const start = unquoted(text.slice(0, 500)).split("\n", 1)[0]!.trim();
  const preposition = /^(in|for|on)\s+/i.exec(start);
  const rest = start.slice(preposition?.[0].length);
  const namesIn = (words: string): string[] =>
    words
      .replace(new RegExp(String.raw`^(the\s+)?(${NOUN}\s+)?|\s+${NOUN}$`, "gi"), "")
      .split(/\s*[,&+]\s*(?:and\s+)?|\s+and\s+/i)
      .map((name) => name.trim());

  const found: Heading[] = [];
  const beforeColon = UP_TO_COLON.exec(rest)?.[1];
  if (beforeColon !== undefined) {
    const names = namesIn(beforeColon);
    const plain = names.every((name) => /^\S+$/.test(name) && !IDIOMS.test(name) && !FILE_NAME.test(name));
    found.push(
      { names: [beforeColon], certain: false },
      { names, certain: preposition?.[1]!.toLowerCase() === "in" && plain && !/^the\s/i.test(beforeColon) },
    );
  }
  const firstWord = new RegExp(String.raw`^(?:the\s+)?(\S+?)(?:\s+${NOUN}\b|[,;]?\s)`, "i").exec(rest)?.[1];
  if (preposition && firstWord !== undefined) found.push({ names: [firstWord], certain: false });
  // The whole text, as in a reply to "Which project?".
  found.push({ names: namesIn(rest.replace(/(,?\s+please)?[.!]?$/i, "")), certain: false });
  return found;
}

/** Names in phrases such as "… in api." and "… in the api repo …". */
export function namesInPassing(text: string): string[] {
  const phrase = new RegExp(String.raw`\bin (?:the )?([\w-]+)(?: ${NOUN}\b|(?=[.,;!?]?$|[.,;!?] ))`, "gim");
  return [...new Set([...unquoted(withoutCode(text)).matchAll(phrase)].map(([, name]) => name!))];
}

/** The first word of a request that starts by calling someone, as in "security: is this safe?". */
export function calledName(text: string): { name: string; rest: string } | undefined {
  const match = /^(?:ask\s+)?["'`“‘*]?@?(?:specialist[.:])?([\w-]+)["'`”’*]?(\s*[:,：]|\s)\s*/i.exec(text);
  return match ? { name: match[1]!, rest: text.slice(match[0].length) } : undefined;
}
