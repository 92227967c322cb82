import { z } from "zod";
import { Said } from "../../../shared/protocol/entry.ts";
import { NewRequest } from "../../../shared/protocol/request.ts";
import { Budget, sumUsage, Usage } from "../../../shared/protocol/usage.ts";

export const BudgetState = Budget.extend({
  /** The seq of the latest entry by a person, so that one that arrives twice resets the count once. */
  lastPerson: z.number(),
  /** The request that `pausedBy` names, as the intent to raise it. */
  request: NewRequest.nullable(),
});
export type BudgetState = z.infer<typeof BudgetState>;

export const BudgetEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("spent"), source: z.string(), total: Usage }),
  z.object({ type: z.literal("personActed"), seq: z.number() }),
  z.object({ type: z.literal("paused"), request: NewRequest }),
  z.object({ type: z.literal("renewed") }),
  z.object({ type: z.literal("resumed") }),
  Said,
]);
export type BudgetEvent = z.infer<typeof BudgetEvent>;

const UNTOUCHED: BudgetState = {
  spent: {},
  turnsAtLastPerson: 0,
  usdAtLastGrant: 0,
  pauses: 0,
  pausedBy: null,
  lastPerson: 0,
  request: null,
};

export const totalOf = ({ spent }: Budget): Usage => sumUsage(Object.values(spent));

export function evolve(before: BudgetState | null, event: BudgetEvent): BudgetState {
  const state = before ?? UNTOUCHED;
  const { turns, usd } = totalOf(state);
  switch (event.type) {
    case "spent":
      return { ...state, spent: { ...state.spent, [event.source]: event.total } };
    case "personActed":
      return { ...state, turnsAtLastPerson: turns, lastPerson: event.seq };
    case "paused":
      return { ...state, pausedBy: event.request.id, request: event.request, pauses: state.pauses + 1 };
    case "renewed":
      return { ...state, pausedBy: null, request: null, turnsAtLastPerson: turns, usdAtLastGrant: usd };
    case "resumed":
      return { ...state, pausedBy: null, request: null };
    case "said":
      return state;
  }
}
