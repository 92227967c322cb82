import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { Author, Name, sameName } from "./names.ts";

export const Channel = z.object({ kind: z.enum(["mission", "address", "arbitration"]), id: Name });
export type Channel = z.infer<typeof Channel>;

export const missionChannel = (id: string): Channel => ({ kind: "mission", id });
export const addressChannel = (id: string): Channel => ({ kind: "address", id });
export const arbitrationChannel = (id: string): Channel => ({ kind: "arbitration", id });

export const Text = z.string().max(LIMITS.message, `longer than ${LIMITS.message} characters`).regex(/\S/, "must not be empty");

/** What anyone may publish on a channel. */
export const Payload = z.object({
  text: Text,
  id: z.string().min(1).max(200).optional().describe("A repeat of an id by the same author on the same channel is dropped."),
  to: z.string().max(200).optional().describe("Who to wake: a project, a Pod, project/pod, a specialist, or role.name."),
  replyTo: z
    .union([z.number(), z.string().max(200)])
    .optional()
    .describe("The seq or id of the entry that this answers."),
  mission: Name.optional().describe("On an address channel: the mission that the project is invited to."),
});
export type Payload = z.infer<typeof Payload>;

export const EntryKind = z.enum([
  "message", // anything that a person or an agent says
  "request", // on an address channel: a person asks this project directly, so there is no triage
  "context", // background, such as the earlier part of a Slack thread; wakes nobody
  "plan",
  "brief", // a Captain's instructions to a Pod
  "report",
  "notice", // Fleet tells an agent something that it must act on
  "review", // feedback on a pull request from someone entitled to give it
  "progress", // for the record; wakes and notifies nobody
  "decision", // `request` was decided; only the request's own record says how
  "arbitration", // `arbitration` needs a position, or has been settled
  "ruling",
  "answer", // an answer to a person's question
  "delivery",
  "ended", // a round landed, or was closed or abandoned
  "failure", // a person must act before the work can go on
]);
export type EntryKind = z.infer<typeof EntryKind>;

/** An image in the bus's file store. */
export const Attachment = z.object({ name: z.string(), mimeType: z.string(), file: z.string() });
export type Attachment = z.infer<typeof Attachment>;

/** What Fleet's own services may publish. These further fields are never read from a guest. */
export const Post = Payload.extend({
  text: z.string(),
  kind: EntryKind.default("message"),
  /** The project whose sortie this comes from or is about. */
  project: Name.optional(),
  /** A person's display name. */
  label: z.string().optional(),
  /** Where a person wrote this, so that the surface does not echo it. */
  surface: z.string().optional(),
  request: Name.optional(),
  arbitration: Name.optional(),
  attachments: z.array(Attachment).optional(),
});
export type Post = z.input<typeof Post>;

export const Entry = Post.extend({ seq: z.number(), at: z.number(), channel: Channel, author: Author });
export type Entry = z.infer<typeof Entry>;

/** A ledger event that is also the intent to publish. The ledger does so before the event counts as done. */
export const Said = z.object({ type: z.literal("said"), channel: Channel, author: Author, post: Post });
export type Said = z.infer<typeof Said>;

export const say = (channel: Channel, author: Author, post: Post): Said => ({
  type: "said",
  channel,
  author,
  post: { kind: "message", ...post },
});

export interface Addressee extends Author {
  /** For a Pod: its project. */
  project?: string;
}

/** The unambiguous way to write an addressee in `to`. */
export const addressOf = ({ role, name, project }: Addressee): string =>
  role === "pod" && project ? `pod.${project}/${name}` : `${role}.${name}`;

/** Whether `to`, in any of the forms that people write, names this addressee. */
export function addresses(to: string | undefined, { role, name, project }: Addressee): boolean {
  if (to === undefined) return false;
  const written = to
    .trim()
    .replace(/^@/, "")
    .replace(/^(\w+):/, "$1.");
  const names = role === "pod" && project ? [name, `${project}/${name}`] : [name];
  const forms = [...names, ...names.map((each) => `${role}.${each}`), ...(role === "captain" ? ["captain"] : [])];
  return forms.some((form) => sameName(form, written));
}
