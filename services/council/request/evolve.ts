import { z } from "zod";
import { Said } from "../../../shared/protocol/entry.ts";
import { Person } from "../../../shared/protocol/names.ts";
import { NewRequest, Request, Verdict } from "../../../shared/protocol/request.ts";

export const RequestState = Request.extend({ usedFor: z.string().optional() });
export type RequestState = z.infer<typeof RequestState>;

export const RequestEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("raised"), request: NewRequest }),
  z.object({ type: z.literal("decided"), verdict: Verdict, by: Person, text: z.string() }),
  z.object({ type: z.literal("lapsed"), reason: z.string() }),
  z.object({ type: z.literal("used"), purpose: z.string() }),
  Said,
]);
export type RequestEvent = z.infer<typeof RequestEvent>;

export function evolve(state: RequestState | null, event: RequestEvent, at: number): RequestState | null {
  if (event.type === "raised") return { ...event.request, state: "open", openedAt: at };
  if (!state) return null;
  switch (event.type) {
    case "decided":
      return { ...state, state: event.verdict, decision: { verdict: event.verdict, by: event.by, text: event.text, at } };
    case "lapsed":
      return { ...state, state: "lapsed", lapsed: { reason: event.reason, at } };
    case "used":
      return { ...state, usedAt: at, usedFor: event.purpose };
    case "said":
      return state;
  }
}
