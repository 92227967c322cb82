import type { types } from "@slack/bolt";
import { z } from "zod";
import { Channel } from "../../../shared/protocol/entry.ts";
import { Name } from "../../../shared/protocol/names.ts";
import { ACTIONS, actions, type Block, button, clip, context, plain } from "./blocks.ts";
import { markdownPages } from "./markdown.ts";

const BLOCK_SIZE = 10_000;
const BLOCKS_PER_PAGE = 4;

/** Something that can be too long for a message. */
export const Reading = z.union([
  z.object({ request: Name }),
  z.object({ arbitration: Name }),
  z.object({ channel: Channel, seq: z.number() }),
]);
export type Reading = z.infer<typeof Reading>;

export const Bookmark = z.object({ reading: Reading, page: z.number() });
export type Bookmark = z.infer<typeof Bookmark>;

export const readButton = (label: string, reading: Reading, page = 0): types.Button =>
  button(label, `${ACTIONS.read}:${page}`, JSON.stringify({ reading, page }));

/** The start of a text, with a button for the whole if there is more. */
export function excerpt(markdown: string, size: number, reading: Reading): Block[] {
  const [first, ...rest] = markdownPages(clip(markdown, size), size);
  const start = first ? [first] : [];
  return rest.length === 0 && markdown.length <= size
    ? start
    : [...start, context("There is more than this message shows."), ...actions([readButton("Read in full", reading)])];
}

export interface Document {
  title: string;
  head: Block[];
  markdown: string;
  /** Shown on the last page. */
  foot: Block[];
}

export function reader({ title, head, markdown, foot }: Document, { reading, page: wanted }: Bookmark): types.ModalView {
  const blocks = markdownPages(markdown, BLOCK_SIZE);
  const pages = Math.ceil(blocks.length / BLOCKS_PER_PAGE);
  const page = Math.max(Math.min(wanted, pages - 1), 0);
  const isLast = page >= pages - 1;
  const turns = [
    ...(page > 0 ? [readButton("Previous", reading, page - 1)] : []),
    ...(isLast ? [] : [readButton("Next", reading, page + 1)]),
  ];
  const paging = pages > 1 ? [context(`Page ${page + 1} of ${pages}`), ...actions(turns)] : [];
  return {
    type: "modal",
    title: plain(title),
    close: plain("Close"),
    blocks: [...head, ...blocks.slice(page * BLOCKS_PER_PAGE, (page + 1) * BLOCKS_PER_PAGE), ...paging, ...(isLast ? foot : [])],
  };
}
