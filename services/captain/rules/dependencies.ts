import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { type Dependency, isEndedRound, isEndedSortie, type Round, type Sortie } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { nameOf, voidMerge } from "./rounds.ts";

/** The round that is waited for, once its sortie has opened. */
export const awaitedRound = (sorties: Sortie[], { project, round }: Pick<Dependency, "project" | "round">): Round | undefined =>
  sorties.find((sortie) => sortie.project === project)?.rounds[round - 1];

const hasReached = (round: Round | undefined, when: Dependency["wakeWhen"]): boolean =>
  round?.state === "merged" || (when === "delivered" && round?.state === "sealed");

/** The chain of projects by which a round waits, in the end, for `goal`. A round also waits for the one under it. */
function chainTo(
  sorties: Sortie[],
  from: Pick<Dependency, "project" | "round">,
  goal: Pick<Dependency, "project" | "round">,
  seen = new Set<Round>(),
): string[] | undefined {
  if (from.project === goal.project && from.round === goal.round) return [from.project];
  const round = awaitedRound(sorties, from);
  if (!round || isEndedRound(round) || seen.has(round)) return undefined;
  seen.add(round);
  const next = [...round.after, ...(round.parent === null ? [] : [{ project: from.project, round: round.parent }])];
  const chain = next.map((each) => chainTo(sorties, each, goal, seen)).find(Boolean);
  return chain && [from.project, ...chain];
}

export function cycleOf(sorties: Sortie[], own: Pick<Dependency, "project" | "round">, dependency: Dependency): Refusal | undefined {
  const chain = chainTo(sorties, dependency, own);
  return (
    chain &&
    refuse(
      "cycle",
      `That would be a cycle: ${[own.project, ...chain].join(" waits for ")}. Agree with the other Captain on who lands first.`,
    )
  );
}

export function waitFor(draft: Draft, sorties: Sortie[], dependency: Dependency): Refusal | { status: "waiting" | "delivered" | "landed" } {
  const { round, setting } = draft;
  if (isEndedRound(round)) return refuse("round-ended", `Round ${round.number} is ${round.state}, so it has nothing to wait for.`);
  const cycle = cycleOf(sorties, { project: setting.name, round: round.number }, dependency);
  if (cycle) return cycle;
  const awaited = awaitedRound(sorties, dependency);
  if (awaited?.state === "merged") return { status: "landed" };
  if (awaited && isEndedRound(awaited))
    return refuse("round-ended", `The round of ${dependency.project} is ${awaited.state}, so it will not land.`);
  const reached = hasReached(awaited, dependency.wakeWhen);
  draft.add({ type: "dependency-set", round: round.number, dependency: reached ? { ...dependency, wakeWhen: null } : dependency });
  draft.progress(`${nameOf(draft, round)} will land after ${dependency.project}.`);
  return { status: reached ? "delivered" : "waiting" };
}

/** Wakes the Captain for what it waited for, and lets go of what has landed or never will. `absent` projects are not coming. */
export function followDependencies(draft: Draft, sorties: Sortie[], absent: string[]): void {
  for (const round of draft.sortie.rounds.filter((each) => !isEndedRound(each))) {
    for (const dependency of round.after) {
      const { project, wakeWhen } = dependency;
      const awaited = awaitedRound(sorties, dependency);
      if (wakeWhen && hasReached(awaited, wakeWhen)) {
        draft.add({ type: "dependency-set", round: round.number, dependency: { ...dependency, wakeWhen: null } });
        const what = awaited!.state === "merged" ? "landed" : "delivered";
        draft.notify(`${project} has ${what} ${awaited!.pullRequest!.url}. You and your Pods can read its files; each prompt says where.`);
      }
      // Nobody watches the pull request of a sortie that has ended.
      const unwatched = sorties.some((sortie) => sortie.project === project && isEndedSortie(sortie));
      if (awaited ? !isEndedRound(awaited) && !unwatched : !absent.includes(project)) continue;
      draft.add({ type: "dependency-dropped", round: round.number, project });
      if (awaited?.state === "merged") continue;
      const text = `${project} is no longer going to land the change that ${nameOf(draft, round)} waited for.`;
      voidMerge(draft, round, text);
      draft.notify(`${text} Decide whether this round still makes sense, and say so in the channel.`);
    }
  }
}
