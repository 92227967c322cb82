import { type Conflict, isAncestor, isConflict, mergeBase, mergeTrees, patchId, replay } from "../../../shared/git/history.ts";
import type { Round, Sortie } from "../../../shared/protocol/sortie.ts";
import type { Captain } from "../captain.ts";
import type { Repository } from "../repository.ts";
import { ORPHAN_KEEPS, ORPHAN_MOVES } from "../rules/decisions.ts";
import { type Move, pullOf } from "../rules/deliveries.ts";
import { hasOpenPull, roundOf } from "../rules/lookup.ts";
import { beginRestack, endRestack, setBack } from "../rules/shepherding.ts";

/** The nearest round under this one whose pull request is still open. */
function openAncestor(sortie: Sortie, round: Round): Round | undefined {
  const parent = round.parent === null ? undefined : roundOf(sortie, round.parent);
  return !parent || hasOpenPull(parent) ? parent : openAncestor(sortie, parent);
}

/** The branch that a round's pull request must target. */
export const targetOf = async (repository: Repository, sortie: Sortie, round: Round): Promise<string> =>
  openAncestor(sortie, round)?.branch ?? repository.baseBranch();

/** Whether the round under this one has changed or ended, and it is settled what must follow from that. */
export function isDisplaced(sortie: Sortie, round: Round): boolean {
  if (round.parent === null) return false;
  const parent = roundOf(sortie, round.parent);
  if (hasOpenPull(parent)) return parent.pushed!.head !== round.base;
  return parent.state === "merged" || round.noticed.includes(ORPHAN_MOVES) || round.noticed.includes(ORPHAN_KEEPS);
}

/** Where `head` must go to stand on its target, with only the round's own commits. `baseHead` is freshly fetched. */
export async function alignment(
  { git }: Repository,
  sortie: Sortie,
  round: Round,
  head: string,
  baseHead: string,
): Promise<Move | Conflict> {
  const ancestor = openAncestor(sortie, round);
  const parent = ancestor?.number ?? null;
  const onto = ancestor?.pushed!.head ?? baseHead;
  const fork = await mergeBase(git, head, onto);
  const inPlace = { head, base: fork, parent, rewritten: false };
  if (round.parent === null || round.noticed.includes(ORPHAN_KEEPS)) return inPlace;
  // A target that lies behind the round's base lacks commits that are not the round's own.
  if (fork === onto && (onto === round.base || !(await isAncestor(git, onto, round.base!)))) return inPlace;
  // A parent that landed by a merge commit has left its commits in the target as they were.
  if (parent !== round.parent && (await isAncestor(git, round.base!, onto))) return inPlace;

  const replayed = await replay(git, round.base!, head, onto);
  if (!isConflict(replayed)) return { head: replayed, base: onto, parent, rewritten: true };
  // A Pod may have resolved that conflict by merging the target, which has moved on since.
  const resolved = !(await isAncestor(git, fork, round.base!)) && !isConflict(await mergeTrees(git, head, onto));
  return resolved ? inPlace : replayed;
}

export const restackAdvice = (target: string, files: string[]): string =>
  `The round cannot be moved onto ${target} as it is${files.length ? `: it conflicts in ${files.join(", ")}` : ", because its patch would change"}. Have a Pod run \`git merge origin/${target}\`, resolve what conflicts, commit and report.`;

/** Keeps a sealed round on top of what is under it, as long as its own patch stays the same. Call it on the branch lane. */
export async function restack(captain: Captain, mission: string, number: number): Promise<void> {
  const repository = await captain.repository();
  const { git, forge, fence } = repository;
  const sortie = captain.sortie(mission);
  let round = roundOf(sortie, number);
  if (!hasOpenPull(round) || (!round.restack && (round.state !== "sealed" || !isDisplaced(sortie, round)))) return;

  const target = await targetOf(repository, sortie, round);
  // First of all, since deleting a landed parent's branch would close this pull request.
  if (round.pullRequest!.target !== target) {
    await forge.retarget(pullOf(round), target);
    await captain.decide(mission, (draft) => draft.add({ type: "pull-request-retargeted", round: number, target }));
  }
  if (!round.restack) {
    const under = roundOf(sortie, round.parent!);
    const key = `restack:${round.head}:${under.state}:${under.pushed?.head}`;
    if (round.noticed.includes(key)) return;
    const move = await alignment(repository, sortie, round, round.head!, (await repository.fetchBase()).commit);
    const altered =
      !isConflict(move) && move.rewritten && (await patchId(git, round.base!, round.head!)) !== (await patchId(git, move.base, move.head));
    if (isConflict(move) || altered) {
      const text = restackAdvice(target, isConflict(move) ? move.conflicts : []);
      return captain.decide(mission, (draft) => setBack(draft, roundOf(draft.sortie, number), [{ key, failure: "the conflict", text }]));
    }
    await captain.decide(mission, (draft) => beginRestack(draft, number, round.head!, move));
    round = roundOf(captain.sortie(mission), number);
    if (!round.restack) return;
  }
  const pushed = round.restack.head === round.head || (await fence.push(round.branch, round.restack.head, round.head!));
  await captain.decide(mission, (draft) => endRestack(draft, number, pushed ? target : null));
}
