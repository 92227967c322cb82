import { z } from "zod";
import { Author, Name, Person, Time } from "./names.ts";

export const RequestKind = z.enum(["plan", "merge", "invitation", "question", "ruling", "permission", "budget"]);
export type RequestKind = z.infer<typeof RequestKind>;

export const Check = z.object({ name: z.string(), state: z.enum(["pending", "passed", "failed"]) });
export type Check = z.infer<typeof Check>;

export const Position = z.object({ project: Name, stance: z.enum(["hold", "yield"]), text: z.string() });
export type Position = z.infer<typeof Position>;

export const NewRequest = z.object({
  /** Chosen by the asker, so that raising it twice gives one request. */
  id: Name,
  kind: RequestKind,
  mission: Name,
  /** Whose Council decides. For a ruling or a budget, the first of `parties`. */
  project: Name,
  /** For a ruling or a budget: every project concerned. */
  parties: z.array(Name).optional(),
  /** What an approval binds: a plan's hash, a head commit. */
  revision: z.string(),
  title: z.string(),
  /** One sentence on what an approval or answer will cause. */
  effect: z.string(),
  /** For a question: it proposes a step, which an approval takes. Any other question wants words. */
  approvable: z.boolean().optional(),
  /** Markdown, from an agent or a repository: never trusted. */
  body: z.string(),
  by: Author,
  /** Things to know before deciding, such as overlaps with other sorties. */
  notes: z.array(z.string()).optional(),
  merge: z
    .object({ number: z.number(), url: z.string(), diffstat: z.string(), checks: z.array(Check), sinceLastReview: z.string().optional() })
    .optional(),
  arbitration: Name.optional(),
  positions: z.array(Position).optional(),
});
export type NewRequest = z.infer<typeof NewRequest>;

export const Verdict = z.enum(["approved", "rejected", "answered"]);
export type Verdict = z.infer<typeof Verdict>;

/** A request to the Council, kept by the council service. */
export const Request = NewRequest.extend({
  state: z.enum(["open", "lapsed", ...Verdict.options]),
  openedAt: Time,
  decision: z.object({ verdict: Verdict, by: Person, at: Time, text: z.string() }).optional(),
  /** Set when it lapses, which an approval can also do until it is used. */
  lapsed: z.object({ at: Time, reason: z.string() }).optional(),
  usedAt: Time.optional(),
});
export type Request = z.infer<typeof Request>;

export const InboxItem = Request.pick({
  id: true,
  kind: true,
  mission: true,
  project: true,
  parties: true,
  title: true,
  revision: true,
  openedAt: true,
});
export type InboxItem = z.infer<typeof InboxItem>;

/** A disagreement between sorties, kept by the council service. */
export const Arbitration = z.object({
  id: Name,
  mission: Name,
  /** The seq of the disputed entry in the mission's channel. */
  anchor: z.number(),
  question: z.string(),
  /** The project that opened it comes first. */
  parties: z.array(Name),
  positions: z.array(Position),
  state: z.enum(["open", "standing", "settled", "ruled"]),
  deadline: Time,
  /** The ruling request, once the disagreement stands. */
  request: Name.optional(),
  outcome: z.string().optional(),
});
export type Arbitration = z.infer<typeof Arbitration>;

export const isUnresolved = ({ state }: Arbitration): boolean => state === "open" || state === "standing";
