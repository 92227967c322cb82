import { isRefusal, refuse } from "../../../shared/protocol/refusal.ts";
import type { Round } from "../../../shared/protocol/sortie.ts";
import type { Captain } from "../captain.ts";
import type { Guard } from "../forge/forge.ts";
import { pullOf } from "../rules/deliveries.ts";
import { roundOf } from "../rules/lookup.ts";
import { nameOf, voidMerge } from "../rules/rounds.ts";
import { landingRefused } from "../rules/shepherding.ts";
import { listenToMission } from "./listening.ts";
import { openArbitrationOf } from "./neighbours.ts";
import { spend } from "./requests.ts";
import { watchRound, watchSortie } from "./watching.ts";

const CALLED_OFF = refuse("called-off", "The landing was called off.");

async function holdOf(captain: Captain, mission: string, { after }: Round): Promise<string | undefined> {
  if (after.length > 0) return `${after.map(({ project }) => project).join(" and ")} has landed`;
  return (await openArbitrationOf(captain, mission)) && "the arbitration has ended";
}

/** Lands a round that the Council has approved, unless it must wait. One round of a project lands at a time. */
export function land(captain: Captain, mission: string, number: number): Promise<void> {
  const current = (): Round | undefined => captain.ledger.open(mission)?.rounds[number - 1];
  return captain.lanes.run("landing", async () => {
    const approved = current();
    if (!approved?.landing) return;
    const { request, head } = approved.landing;
    const hold = await holdOf(captain, mission, approved);
    if (hold) {
      return captain.decide(mission, (draft) => {
        const round = roundOf(draft.sortie, number);
        if (draft.firstTime(round, `held:${request}:${hold}`))
          draft.progress(`${nameOf(draft, round)} is approved, and lands once ${hold}.`);
      });
    }
    // No approval overrides what has happened since it was asked for.
    const state = await captain.onBranch(mission, () => watchRound(captain, mission, number));
    const round = current();
    if (state !== "ready" || round?.landing?.request !== request) return;
    if (!(await spend(captain, request, head, `landing of round ${number}`))) {
      return captain.decide(mission, (draft) => voidMerge(draft, roundOf(draft.sortie, number), "The approval has lapsed."));
    }

    const repository = await captain.repository();
    const { forge, git } = repository;
    const guard: Guard = (write) =>
      captain.onBranch(mission, async () => {
        // Whatever was decided during a long `verify` counts, and a landing is on record before anything else is decided.
        await listenToMission(captain, mission);
        if (current()?.landing?.request !== request || (await holdOf(captain, mission, current()!))) return CALLED_OFF;
        const outcome = await write();
        await watchSortie(captain, mission);
        return outcome;
      });
    const result = await forge.land(pullOf(round), { head, method: captain.config.mergeMethod, title: round.title }, guard);
    if (result === CALLED_OFF || !current()?.landing) return;
    if (isRefusal(result) && result.refused === "base-moved") throw new Error(result.message);
    const base = await git.resolve(`refs/remotes/origin/${await repository.baseBranch()}`);
    await captain.onBranch(mission, () => watchSortie(captain, mission));
    if (isRefusal(result))
      await captain.decide(mission, (draft) => landingRefused(draft, roundOf(draft.sortie, number), base ?? "", result));
  });
}
