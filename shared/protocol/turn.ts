import { z } from "zod";
import { Time } from "./names.ts";
import { Usage } from "./usage.ts";

/** What an agent is doing during a turn. `waiting` is for the Council's permission. */
export const Activity = z.enum(["queued", "setting-up", "busy", "waiting"]);
export type Activity = z.infer<typeof Activity>;

/** `crashed` and `hung` are worth a restart. The others need someone to mend the cause that the message names. */
export const Failure = z.object({ kind: z.enum(["crashed", "hung", "out-of-quota", "failed"]), message: z.string() });
export type Failure = z.infer<typeof Failure>;

export const TurnOutcome = z.object({
  /** The agent's closing words. */
  text: z.string(),
  /** This turn alone. */
  usage: Usage,
  failure: Failure.optional(),
  interrupted: z.boolean().optional(),
});
export type TurnOutcome = z.infer<typeof TurnOutcome>;

export const TranscriptLine = z.object({
  at: Time,
  kind: z.enum(["prompt", "message", "thought", "tool", "result", "end"]),
  text: z.string(),
});
export type TranscriptLine = z.infer<typeof TranscriptLine>;

/** Names of transcripts within a mission. A Pod's is its id. */
export const transcriptOf = {
  captain: (project: string): string => `captain-${project}`,
  triage: (project: string): string => `triage-${project}`,
  specialist: (name: string): string => `specialist-${name}`,
  operator: "operator",
};
