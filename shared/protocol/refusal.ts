import { z } from "zod";

/** An expected "no": a stable code, and a message that says what to do next. */
export const Refusal = z.object({ refused: z.string(), message: z.string() });
export type Refusal = z.infer<typeof Refusal>;

export const refuse = (refused: string, message: string): Refusal => ({ refused, message });

export const isRefusal = (value: unknown): value is Refusal => typeof value === "object" && value !== null && "refused" in value;

export const causeOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The first thing wrong with some input, with the path to it. */
export function explain(error: z.ZodError): string {
  const issue = error.issues[0];
  return issue?.path.length ? `${issue.path.join(".")}: ${issue.message}` : (issue?.message ?? "invalid input");
}
