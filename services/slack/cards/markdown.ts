import type { types } from "@slack/bolt";
import { LRUCache } from "lru-cache";
import type { List, Nodes, Table } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { gfmFromMarkdown } from "mdast-util-gfm";
import { gfm } from "micromark-extension-gfm";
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

const STYLES = { strong: "bold", emphasis: "italic", delete: "strike" } as const;
const HTML_IS_TEXT = { disable: { null: ["htmlFlow", "htmlText"] } };
const DEEPEST_INDENT = 6;
/** Sizes count characters of JSON, of which Slack takes about 13,000 in a message. */
const LINE_SIZE = 2400;
const LINE_OVERHEAD = 120;
const RUN_PIECES = /[^]{1,300}(?:\s|$)|[^]{1,300}/gu;

const words = (text: string, style: Style = {}): Run[] =>
  (defuse(text).match(RUN_PIECES) ?? []).map((piece) => ({ type: "text", text: piece, ...(Object.keys(style).length > 0 && { style }) }));
const textOf = (runs: Run[]): string => runs.map((run) => (run.type === "link" ? run.url : run.text)).join("");

/** A link always shows its own address, so a label cannot disguise it. */
function linked(label: Run[], url: string): Run[] {
  const address: Run[] = isWebUrl(url) ? [{ type: "link", url }] : words(url);
  if (["", url].includes(textOf(label))) return address;
  return url.replace(/^(mailto:|http:\/\/)/, "") === textOf(label) ? label : [...label, ...words(" ("), ...address, ...words(")")];
}

function inline(node: Nodes, style: Style = {}): Run[] {
  const inner = (more: Style = {}): Run[] =>
    "children" in node ? node.children.flatMap((child) => inline(child, { ...style, ...more })) : [];
  switch (node.type) {
    case "strong":
    case "emphasis":
    case "delete":
      return inner({ [STYLES[node.type]]: true });
    case "inlineCode":
      return words(node.value, { ...style, code: true });
    case "break":
      return words("\n");
    case "link":
    case "image":
    case "definition": {
      const label = node.type === "link" ? inner() : words(node.type === "image" ? (node.alt ?? "") : `[${node.label}]`, style);
      return [...linked(label, node.url), ...words(node.title ? ` "${node.title}"` : "")];
    }
    case "imageReference":
      return words(`${node.alt} [${node.label}]`, style);
    case "footnoteReference":
      return words(`[${node.label}]`, style);
    default:
      return "value" in node ? words(node.value, style) : inner();
  }
}

function table({ children }: Table): string {
  const rows = children.map((row) => row.children.map((cell) => textOf(inline(cell))));
  const widths = rows[0]!.map((_, column) => Math.min(Math.max(...rows.map((row) => row[column]?.length ?? 0)), 40));
  rows.splice(
    1,
    0,
    widths.map((width) => "─".repeat(width)),
  );
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

function list({ children, ordered, start }: List, depth: number): Line[] {
  return children.flatMap((item, index) => {
    const [first, ...rest] = item.children.flatMap((child) => lines(child, depth + 1));
    const box = words(typeof item.checked === "boolean" ? (item.checked ? "☑ " : "☐ ") : "");
    const lead = first?.kind === "text" ? first.runs : words(" ");
    const offset = Math.max((start ?? 1) - 1, 0) + index;
    const line: Line = { kind: ordered ? "ordered" : "bullet", runs: [...box, ...lead], indent: Math.min(depth, DEEPEST_INDENT), offset };
    return [line, ...(first && first.kind !== "text" ? [first] : []), ...rest];
  });
}

function lines(node: Nodes, depth = 0): Line[] {
  switch (node.type) {
    case "root":
      return node.children.flatMap((child) => lines(child, depth));
    case "footnoteDefinition":
      return [{ kind: "text", runs: words(`[${node.label}]`) }, ...node.children.flatMap((child) => lines(child, depth))];
    case "blockquote":
      return node.children
        .flatMap((child) => lines(child, depth))
        .map((line) => (line.kind === "text" ? { ...line, kind: "quote" } : line));
    case "list":
      return list(node, depth);
    case "code":
      return [{ kind: "code", runs: words(node.meta ? `${node.lang} ${node.meta}\n${node.value}` : node.value) }];
    case "table":
      return [{ kind: "code", runs: words(table(node)) }];
    case "thematicBreak":
      return [{ kind: "text", runs: words("———") }];
    default:
      return [{ kind: "text", runs: inline(node, node.type === "heading" ? { bold: true } : {}) }];
  }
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
  const text = markdown.replace(/\r\n?/g, "\n");
  let parsed: Line[];
  try {
    parsed = lines(fromMarkdown(text, { extensions: [gfm(), HTML_IS_TEXT], mdastExtensions: [gfmFromMarkdown()] }));
  } catch (error) {
    // Nesting deep enough to overflow the stack must not keep a card from being shown.
    if (!(error instanceof RangeError)) throw error;
    parsed = [{ kind: "code", runs: words(text) }];
  }
  return parsed.flatMap((line) =>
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
