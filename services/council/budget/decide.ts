import type { Config } from "../../../shared/protocol/config.ts";
import { type Entry, missionChannel, say } from "../../../shared/protocol/entry.ts";
import { FLEET } from "../../../shared/protocol/names.ts";
import type { NewRequest, Request } from "../../../shared/protocol/request.ts";
import { NO_USAGE, type Usage } from "../../../shared/protocol/usage.ts";
import { type BudgetEvent, type BudgetState, evolve, totalOf } from "./evolve.ts";

export interface Terms {
  mission: string;
  /** The mission's projects. */
  parties: string[];
  limits: Config["budget"];
  /** The id of the request for the mission's nth pause. */
  requestId(pause: number): string;
}

/** Stands in for the project of a mission that has none. No Council is set for it, so the fleet's decides. */
const NO_PROJECT = "no-project";

const dollars = (usd: number): string => `$${usd.toFixed(2)}`;

function limitReached(state: BudgetState, limits: Terms["limits"]): string | undefined {
  const { turns, usd } = totalOf(state);
  if (usd - state.usdAtLastGrant >= limits.usd) return `The mission has spent ${dollars(usd)}`;
  const unattended = turns - state.turnsAtLastPerson;
  return unattended >= limits.turns ? `Agents took ${unattended} turns since a person last acted` : undefined;
}

function pause(state: BudgetState, title: string, { mission, parties, limits, requestId }: Terms): BudgetEvent {
  const sources = Object.entries(state.spent).map(
    ([source, { turns, tokens, usd }]) => `- ${source}: ${turns} turns, ${tokens} tokens, ${dollars(usd)}`,
  );
  const request: NewRequest = {
    id: requestId(state.pauses + 1),
    kind: "budget",
    mission,
    project: parties[0] ?? NO_PROJECT,
    parties: parties.length > 0 ? parties : [NO_PROJECT],
    revision: `pause-${state.pauses + 1}`,
    title,
    effect: `The mission goes on, for up to ${dollars(limits.usd)} more and ${limits.turns} turns without a person.`,
    body: `The mission is paused: no agent starts a turn. Spent so far:\n\n${sources.join("\n")}`,
    by: FLEET,
  };
  return { type: "paused", request };
}

/** Totals only grow, so a report that arrives late or twice changes nothing. */
export function spend(state: BudgetState | null, source: string, reported: Usage, terms: Terms): BudgetEvent[] {
  const known = { ...NO_USAGE, ...state?.spent[source] };
  const measures = ["turns", "tokens", "usd"] as const;
  if (measures.every((measure) => reported[measure] <= known[measure])) return [];
  const total = Object.fromEntries(measures.map((measure) => [measure, Math.max(known[measure], reported[measure])])) as Usage;
  const spent: BudgetEvent = { type: "spent", source, total };
  const after = evolve(state, spent);
  const reached = after.pausedBy === null ? limitReached(after, terms.limits) : undefined;
  return reached ? [spent, pause(after, reached, terms)] : [spent];
}

/** `holding` is the request that paused the mission, as it stood when the entry was read. */
export function personActed(
  state: BudgetState | null,
  entry: Pick<Entry, "seq" | "at" | "kind">,
  holding: Request | null,
  terms: Terms,
): BudgetEvent[] {
  if (!state || entry.seq <= state.lastPerson) return [];
  const acted: BudgetEvent = { type: "personActed", seq: entry.seq };
  if (entry.kind !== "message" || holding?.id !== state.pausedBy) return [acted];
  const after = evolve(state, acted);
  if (holding.state === "rejected" && entry.at >= holding.decision!.at) return [acted, pause(after, holding.title, terms)];
  if (holding.state !== "lapsed" || entry.at < holding.lapsed!.at) return [acted];
  const reached = limitReached(after, terms.limits);
  if (reached) return [acted, pause(after, reached, terms)];
  // The Captains found the mission paused when they heard the person, and look again on this answer.
  const text = "The mission is no longer paused: its count of turns starts again with your message.";
  return [acted, { type: "resumed" }, say(missionChannel(terms.mission), FLEET, { kind: "answer", text })];
}

export const renew = (state: BudgetState | null, request: string): BudgetEvent[] =>
  state?.pausedBy === request ? [{ type: "renewed" }] : [];
