import { accepted } from "../../../shared/bus/calls.ts";
import { usageOf } from "../../../shared/protocol/status.ts";
import type { Activity, TurnOutcome } from "../../../shared/protocol/turn.ts";
import { NO_USAGE } from "../../../shared/protocol/usage.ts";
import type { Captain } from "../captain.ts";
import { seatOf } from "../rules/lookup.ts";

export const CUT_SHORT: TurnOutcome = { text: "", usage: NO_USAGE, interrupted: true };

export async function reportSpend(captain: Captain, mission: string): Promise<void> {
  const total = usageOf((await captain.ledger.read(mission))!);
  accepted(await captain.bus.calls.call("council", "spend", { mission, source: captain.name, total }));
}

export function showActivity(captain: Captain, mission: string, agent: string, id: string, activity: Activity): Promise<void> {
  return captain.decide(mission, (draft) => {
    const { turn } = seatOf(draft.sortie, agent);
    if (turn?.id === id && turn.activity !== activity) draft.add({ type: "turn-changed", agent, activity });
  });
}
