import type { types } from "@slack/bolt";
import { LRUCache } from "lru-cache";
import MarkdownIt, { type Token } from "markdown-it";
import { type Block, defuse, isWebUrl } from "./blocks.ts";

type Run = types.RichTextText | types.RichTextLink;
type Style = NonNullable<types.RichTextText["style"]>;

/** A paragraph, a block of code or one item of a list. */
interface Line {
  kind: "text" | "code" | "quote" | "bullet" | "ordered";
  runs: Run[];
  indent?: number;
  offset?: number;
}

const STYLES: Record<string, keyof Style> = { strong: "bold", em: "italic", s: "strike" };
/** The parser drops what lies deeper. */
const MOST_NESTING = 40;
const DEEPEST_INDENT = 6;
/** Sizes count characters of JSON, of which Slack takes about 13,000 in a message. */
const LINE_SIZE = 2400;
const LINE_OVERHEAD = 120;
const RUN_PIECES = /[^]{1,300}(?:\s|$)|[^]{1,300}/gu;

// Chosen because it takes linear time on any text. HTML and link definitions stay text, so they cannot hide anything.
const parser = new MarkdownIt({ linkify: true, maxNesting: MOST_NESTING }).disable("reference");
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.normalizeLink = parser.normalizeLinkText = (url) => url;

const words = (text: string, style: Style = {}): Run[] =>
  (defuse(text).match(RUN_PIECES) ?? []).map((piece) => ({ type: "text", text: piece, ...(Object.keys(style).length > 0 && { style }) }));
const textOf = (runs: Run[]): string => runs.map((run) => (run.type === "link" ? run.url : run.text)).join("");

/** A link always shows its own address, so a label cannot disguise it. */
function linked(label: Run[], url: string): Run[] {
  const address: Run[] = isWebUrl(url) ? [{ type: "link", url }] : words(url);
  if (["", url].includes(textOf(label))) return address;
  return url.replace(/^(mailto:|http:\/\/)/, "") === textOf(label) ? label : [...label, ...words(" ("), ...address, ...words(")")];
}

function target(label: Run[], token: Token): Run[] {
  const title = token.attrGet("title");
  return [...linked(label, `${token.attrGet("href") ?? token.attrGet("src")}`), ...words(title ? ` "${title}"` : "")];
}

function inline({ children }: Token, base: Style = {}): Run[] {
  const runs: Run[] = [];
  const styles = [base];
  const links: [Token, number][] = [];
  for (const token of children ?? []) {
    const { type, tag, nesting, content } = token;
    const style = styles.at(-1)!;
    if (type === "link_open") links.push([token, runs.length]);
    else if (type === "link_close") {
      const [opening, start] = links.pop()!;
      runs.push(...target(runs.splice(start), opening));
    } else if (type === "image") runs.push(...target(words(content, style), token));
    else if (nesting === 1) styles.push({ ...style, [STYLES[tag]!]: true });
    else if (nesting === -1) styles.pop();
    else runs.push(...words(tag === "br" ? "\n" : content, tag === "code" ? { ...style, code: true } : style));
  }
  return runs;
}

/** Aligns the columns, unless a row has cells beyond the heading's, which the parser drops. */
function table(rows: string[][], source: string[]): string {
  const widths = rows[0]!.map((_, column) => Math.min(Math.max(...rows.map((row) => row[column]!.length)), 40));
  const cellsIn = (line: string): number =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/).length;
  if (source.some((line) => cellsIn(line) > widths.length)) return source.join("\n");
  const aligned = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column]!)).join("  ");
  return rows
    .toSpliced(
      1,
      0,
      widths.map((width) => "─".repeat(width)),
    )
    .map((row) => aligned(row).trimEnd())
    .join("\n");
}

function ticked([first, ...rest]: Run[]): Run[] {
  if (first?.type !== "text") return first ? [first, ...rest] : [];
  return [{ ...first, text: first.text.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ") }, ...rest];
}

function lines(text: string): Line[] {
  const tokens = parser.parse(text, {});
  const code = (content: string): Line => ({ kind: "code", runs: words(content) });
  if (tokens.some(({ level }) => level >= MOST_NESTING - 1)) return [code(text)];
  const source = text.split("\n");
  const found: Line[] = [];
  const open: Token[] = [];
  const numbers: number[] = [];
  let rows: string[][] = [];
  for (const [index, token] of tokens.entries()) {
    const { type, tag, nesting, content, info } = token;
    const parent = nesting === -1 ? open.pop() : open.at(-1);
    if (nesting === 1) open.push(token);
    if (type.endsWith("_list_open")) numbers.push(Math.max(Number(token.attrGet("start") ?? 1) - 1, 0));
    else if (type.endsWith("_list_close")) numbers.pop();
    else if (type === "list_item_open") {
      const depth = numbers.length - 1;
      const kind = parent!.tag === "ol" ? "ordered" : "bullet";
      found.push({ kind, runs: words(" "), indent: Math.min(depth, DEEPEST_INDENT), offset: numbers[depth]!++ });
    } else if (type === "table_open") rows = [];
    else if (type === "tr_open") rows.push([]);
    else if (type === "table_close") found.push(code(table(rows, source.slice(...parent!.map!))));
    else if (tag === "code") found.push(code(`${/\S\s+\S/.test(info) ? `${info}\n` : ""}${content.replace(/\n$/, "")}`));
    else if (tag === "hr") found.push({ kind: "text", runs: words("———") });
    else if (type === "inline") {
      const runs = inline(token, parent!.type === "heading_open" ? { bold: true } : {});
      if (["th", "td"].includes(parent!.tag)) rows.at(-1)!.push(textOf(runs));
      else if (tokens[index - 2]?.type === "list_item_open") found.at(-1)!.runs = ticked(runs);
      else found.push({ kind: open.some((each) => each.tag === "blockquote") ? "quote" : "text", runs });
    }
  }
  return found;
}

/** Fills groups in order, each up to `limit`. */
function pack<T>(items: T[], sizeOf: (item: T) => number, limit: number): T[][] {
  const groups: T[][] = [];
  let size = Infinity;
  for (const item of items) {
    size += sizeOf(item);
    if (size > limit) {
      groups.push([]);
      size = sizeOf(item);
    }
    groups.at(-1)!.push(item);
  }
  return groups;
}

const jsonSize = (value: unknown): number => JSON.stringify(value).length;

function joined(runs: Run[]): Run[] {
  const all: Run[] = [];
  for (const run of runs) {
    const last = all.at(-1);
    if (last?.type === "text" && run.type === "text" && JSON.stringify(last.style) === JSON.stringify(run.style)) last.text += run.text;
    else all.push({ ...run });
  }
  return all;
}

function parse(markdown: string): Line[] {
  return lines(markdown.replace(/\r\n?/g, "\n")).flatMap((line) =>
    pack(line.runs, jsonSize, LINE_SIZE).map((runs, index) => ({
      ...line,
      runs: joined(runs),
      ...(index > 0 && "offset" in line && { kind: "text" as const }),
    })),
  );
}

function richText(page: Line[]): Block {
  const elements: types.RichTextBlockElement[] = [];
  for (const { kind, runs, indent, offset } of page) {
    const last = elements.at(-1);
    const part: types.RichTextSection = { type: "rich_text_section", elements: [...runs] };
    if (kind === "code") elements.push({ type: "rich_text_preformatted", elements: runs });
    else if (kind === "quote") elements.push({ type: "rich_text_quote", elements: runs });
    else if (kind === "text" && last?.type === "rich_text_section") last.elements.push({ type: "text", text: "\n\n" }, ...runs);
    else if (kind === "text") elements.push(part);
    else if (last?.type === "rich_text_list" && last.style === kind && last.indent === indent) last.elements.push(part);
    else elements.push({ type: "rich_text_list", style: kind, indent, ...(kind === "ordered" && offset && { offset }), elements: [part] });
  }
  return { type: "rich_text", elements };
}

const parsed = new LRUCache<string, Line[]>({ max: 32, memoMethod: (markdown) => parse(markdown) });

/**
 * Untrusted Markdown as one rich text block per page of about `size`. Nothing is left out, and since rich text is never
 * parsed again by Slack, nothing in it can become a mention.
 */
export const markdownPages = (markdown: string, size: number): Block[] =>
  pack(parsed.memo(markdown), (line) => jsonSize(line.runs) + LINE_OVERHEAD, size).map(richText);

/** Text shown exactly as it is, in a fixed-width box. */
export const fenced = (text: string): string => text.replace(/^/gm, "    ");
