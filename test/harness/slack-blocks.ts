// Block Kit as Slack accepts it, for the elements that Fleet uses. Anything else is invalid, so that a new element is looked at first.
import { z } from "zod";

const plain = (max) => z.strictObject({ type: z.literal("plain_text"), text: z.string().min(1).max(max), emoji: z.boolean().optional() });
const text = (max) =>
  z.union([plain(max), z.strictObject({ type: z.literal("mrkdwn"), text: z.string().min(1).max(max), verbatim: z.boolean().optional() })]);
const id = z.string().max(255).optional();
const typed = (type, shape) => z.strictObject({ type: z.literal(type), ...shape });
const block = (type, shape) => typed(type, { block_id: id, ...shape });

const button = typed("button", {
  text: plain(75),
  action_id: id,
  value: z.string().max(2000).optional(),
  style: z.enum(["primary", "danger"]).optional(),
});
const style = z.partialRecord(z.enum(["bold", "italic", "strike", "code"]), z.boolean()).optional();
const runs = z
  .array(
    z.union([
      typed("text", { text: z.string().min(1), style }),
      typed("link", { url: z.string().min(1).max(3000), text: z.string().optional(), style }),
    ]),
  )
  .min(1);
const richSection = typed("rich_text_section", { elements: runs });
const richList = typed("rich_text_list", {
  style: z.enum(["bullet", "ordered"]),
  indent: z.int().min(0).max(8).optional(),
  offset: z.int().min(0).optional(),
  elements: z.array(richSection).min(1),
});
const distinctActions = (elements) => new Set(elements.map((element) => element.action_id)).size === elements.length;

const Block = z.discriminatedUnion("type", [
  block("section", { text: text(3000).optional(), fields: z.array(text(2000)).max(10).optional(), accessory: button.optional() }),
  block("header", { text: plain(150) }),
  block("divider", {}),
  block("context", { elements: z.array(text(3000)).min(1).max(10) }),
  block("actions", { elements: z.array(button).min(1).max(25).refine(distinctActions, "action_id must be unique") }),
  block("rich_text", {
    elements: z
      .array(
        z.union([richSection, richList, typed("rich_text_preformatted", { elements: runs }), typed("rich_text_quote", { elements: runs })]),
      )
      .min(1),
  }),
  block("input", {
    label: plain(2000),
    element: typed("plain_text_input", {
      action_id: id,
      multiline: z.boolean().optional(),
      focus_on_load: z.boolean().optional(),
      initial_value: z.string().max(3000).optional(),
    }),
  }),
]);

export const MessageBlocks = z.array(Block).max(50);

const view = { blocks: z.array(Block).max(100), callback_id: id, private_metadata: z.string().max(3000).optional() };
export const View = z.discriminatedUnion("type", [
  typed("home", view),
  typed("modal", { ...view, title: plain(24), submit: plain(24).optional(), close: plain(24).optional() }).refine(
    ({ blocks, submit }) => submit || !blocks.some(({ type }) => type === "input"),
    "a modal with an input needs submit",
  ),
]);

/** Every object in some blocks, in reading order. */
export const nodesOf = (value) =>
  typeof value === "object" && value !== null ? [...(Array.isArray(value) ? [] : [value]), ...Object.values(value).flatMap(nodesOf)] : [];

export const buttonsOf = ({ blocks }) => nodesOf(blocks).filter(({ type }) => type === "button");

function words(node) {
  if (node.type === "button") return "";
  if (typeof node.text === "string" || node.url) return node.text ?? node.url;
  const isInline = /^rich_text_(section|quote|preformatted)$/.test(node.type);
  return [node.text, node.label, ...(node.elements ?? [])]
    .filter(Boolean)
    .map(words)
    .join(isInline ? "" : "\n");
}

/** What a message or a view says, with mrkdwn left as it is. */
export const textOf = ({ blocks, text = "" }) => (blocks?.length ? blocks.map(words).join("\n") : text);

/** What would notify: `here`, `channel`, `everyone`, `subteam` and user ids. */
export function pingsOf({ blocks, text = "" }) {
  const markup = [{ text, verbatim: true }, ...nodesOf(blocks).filter(({ type }) => type === "mrkdwn")];
  const found = markup.flatMap(({ text, verbatim }) => [
    ...text.matchAll(/<[!@](here|channel|everyone|subteam|[UW]\w+)/g),
    ...(verbatim ? [] : text.matchAll(/@(here|channel|everyone)\b/g)),
  ]);
  return [...new Set(found.map((match) => match[1]))];
}
