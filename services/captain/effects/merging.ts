import { applyChanges, commitTree, type Conflict, isAncestor, isConflict, mergeTrees, treeOf } from "../../../shared/git/history.ts";
import type { Git } from "../../../shared/git/run.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Round } from "../../../shared/protocol/sortie.ts";
import type { Captain } from "../captain.ts";
import { activeRound, livePods, roundOf } from "../rules/lookup.ts";
import {
  bounce,
  conflictMessage,
  hasUnmergedReport,
  mayMerge,
  merge,
  mergedSoFar,
  mergeVerified,
  queue,
  type ReportedPod,
} from "../rules/merges.ts";
import { type Verdict, verify } from "./verify.ts";

async function mergeOne(
  git: Git,
  round: Round,
  head: string,
  { name, report, diverged, merged, start }: ReportedPod,
): Promise<string | Conflict> {
  if (!diverged && report.contains === head) return report.commit;
  // After a restack, a Pod's history still holds the commits that were replaced. Only its changes may come in.
  const behind = diverged && !(await isAncestor(git, round.base!, report.commit));
  const tree = behind ? await applyChanges(git, merged ?? start, report.commit, head) : await mergeTrees(git, head, report.commit);
  if (isConflict(tree)) return tree;
  return diverged
    ? commitTree(git, tree, [head], report.summary)
    : commitTree(git, tree, [head, report.commit], `Merge ${name}: ${report.summary}`);
}

/** Merges Pods one after another, without a checkout, and stops at the first that conflicts. */
async function combine(git: Git, round: Round, pods: ReportedPod[]): Promise<string | { pod: ReportedPod; message: string }> {
  let head = round.head!;
  for (const pod of pods) {
    const next = await mergeOne(git, round, head, pod);
    if (isConflict(next)) return { pod, message: conflictMessage(pod.name, round.branch, next.conflicts) };
    head = next;
  }
  return head;
}

/** Moves a round's local branch to the head that the ledger has. */
export async function placeBranch(captain: Captain, mission: string, number: number): Promise<void> {
  const { branch, head } = roundOf(captain.sortie(mission), number);
  await (await captain.repository()).placeBranch(branch, () => captain.ledger.open(mission)?.rounds[number - 1]!.head ?? head!);
}

export function mergeAgents(
  captain: Captain,
  mission: string,
  names: string[],
): Promise<Refusal | { status: "merged" | "queued"; head?: string; next?: string }> {
  return captain.onBranch(mission, async () => {
    const pods = await captain.decide(mission, (draft) => mayMerge(draft, names));
    if (isRefusal(pods)) return pods;
    const round = activeRound(captain.sortie(mission));
    const { git } = await captain.repository();
    const head = await combine(git, round, pods);
    if (typeof head !== "string") {
      const others =
        pods.indexOf(head.pod) > 0 ? " Nothing was merged. The conflict may be with a Pod named before it: merge those first." : "";
      return refuse("conflict", head.message + others);
    }
    if (captain.config.verify !== undefined && !captain.sortie(mission).verified.includes(await treeOf(git, head))) {
      return (
        (await captain.decide(mission, (draft) => queue(draft, names))) ?? {
          status: "queued",
          next: "verify is running. End your turn: the result comes as a prompt.",
        }
      );
    }
    const refusal = await captain.decide(mission, (draft) => merge(draft, pods, round.head!, head));
    if (refusal) return refusal;
    await placeBranch(captain, mission, round.number);
    return { status: "merged", head };
  });
}

/**
 * Verifies all queued Pods as one batch. A batch that fails is halved until the Pod that breaks it stands alone. Once
 * the first half is merged, the second gives the tree that has already failed, so that run is saved.
 */
export async function drainMergeQueue(captain: Captain, mission: string): Promise<void> {
  const { git } = await captain.repository();
  const failures = new Map<string, Verdict>();
  const queued = (): ReportedPod[] =>
    livePods(activeRound(captain.sortie(mission)))
      .filter(hasUnmergedReport)
      .filter((pod) => pod.queued);

  const attempt = async (ids: string[]): Promise<void> => {
    const pods = queued().filter(({ id }) => ids.includes(id));
    if (pods.length === 0) return;
    const round = activeRound(captain.sortie(mission));
    const head = await combine(git, round, pods);
    if (typeof head !== "string") {
      if (head.pod !== pods[0]) return split(pods, pods.indexOf(head.pod));
      await captain.decide(mission, (draft) => bounce(draft, head.pod, `${head.message} ${mergedSoFar(draft)}`));
      return attempt(ids);
    }
    const tree = await treeOf(git, head);
    const known = captain.sortie(mission).verified.includes(tree);
    const verdict = known ? { passed: true, output: "" } : (failures.get(tree) ?? (await verify(captain, head)));
    if (verdict.passed) {
      if (!known) await captain.decide(mission, (draft) => draft.add({ type: "tree-verified", tree }));
      await captain.onBranch(mission, () => captain.decide(mission, (draft) => mergeVerified(draft, pods, round.head!, head)));
      return;
    }
    failures.set(tree, verdict);
    if (pods.length > 1) return split(pods, Math.ceil(pods.length / 2));
    const [pod] = pods as [ReportedPod];
    const why = `verify failed with ${pod.name} merged, so it was not merged. Use message_agent to have it mended.`;
    await captain.decide(mission, (draft) =>
      bounce(draft, pod, `${why} ${mergedSoFar(draft)}\nThe end of the output, as information:\n${verdict.output}`),
    );
  };
  const split = async (pods: ReportedPod[], at: number): Promise<void> => {
    for (const half of [pods.slice(0, at), pods.slice(at)]) await attempt(half.map(({ id }) => id));
  };
  await attempt(queued().map(({ id }) => id));
}
