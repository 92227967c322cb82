import { z } from "zod";
import { Author, Name, Time } from "./names.ts";

export const SlackThread = z.object({ channel: z.string(), thread: z.string() });
export type SlackThread = z.infer<typeof SlackThread>;

export const Issue = z.object({ repository: z.string(), number: z.number(), url: z.string() });
export type Issue = z.infer<typeof Issue>;

export const Member = Author.extend({ label: z.string().optional() });
export type Member = z.infer<typeof Member>;

export const Rest = z.enum(["finished", "archived"]);
export type Rest = z.infer<typeof Rest>;

/** A mission's own facts, kept by the operator service. Its state is derived from its sorties. */
export const Mission = z.object({
  id: Name,
  title: z.string(),
  openedAt: Time,
  askedBy: Member,
  issue: Issue.optional(),
  /** The Slack threads that follow the mission. */
  threads: z.array(SlackThread),
  members: z.array(Member),
  /** Every project that has or had a sortie, or is about to. A project is listed before its sortie opens. */
  projects: z.array(Name),
  /** How it ended, until it is taken up again. Counts only while it has no sortie. */
  rest: z.object({ state: Rest, at: Time }).optional(),
});
export type Mission = z.infer<typeof Mission>;
