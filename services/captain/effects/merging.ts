import { LRUCache } from "lru-cache";
import { applyChanges, commitTree, type Conflict, isAncestor, isConflict, mergeBase, mergeTrees } from "../../../shared/git/history.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Round, Sortie } from "../../../shared/protocol/sortie.ts";
import type { Captain } from "../captain.ts";
import type { Repository } from "../repository.ts";
import { activeRound, livePods } from "../rules/lookup.ts";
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
import { placeWorktree } from "./grounding.ts";
import { targetOf } from "./stacking.ts";
import { hasPassed, type Verdict, verify } from "./verify.ts";

/** A merge is worked out when a Pod reports, while the Captain's model is still reading. */
const MERGES = new LRUCache<string, string | Conflict, () => Promise<string | Conflict>>({
  max: 1000,
  ttl: 3600_000,
  fetchMethod: (_key, _stale, { context }) => context(),
});

/** The commits of other branches that a Pod has merged, as it does to resolve a conflict, and that `head` lacks. */
async function mergedByPod(repository: Repository, sortie: Sortie, round: Round, head: string, commit: string): Promise<string[]> {
  const { git } = repository;
  const fork = await mergeBase(git, commit, `refs/remotes/origin/${await targetOf(repository, sortie, round)}`);
  const pushed = round.pushed?.taken === false && (await isAncestor(git, round.pushed.head, commit)) ? [round.pushed.head] : [];
  return [...((await isAncestor(git, fork, head)) ? [] : [fork]), ...pushed];
}

async function mergeOne(repository: Repository, sortie: Sortie, head: string, pod: ReportedPod): Promise<string | Conflict> {
  const { git } = repository;
  const { name, report, rewrittenTo, merged, start } = pod;
  if (rewrittenTo === null) {
    if (report.contains === head) return report.commit;
    return MERGES.forceFetch(`${git.directory} ${head} ${report.commit}`, {
      async context() {
        const tree = await mergeTrees(git, head, report.commit);
        return isConflict(tree) ? tree : commitTree(git, tree, [head, report.commit], `Merge ${name}: ${report.summary}`);
      },
    });
  }
  // The Pod's history still holds commits that have been replaced, so only its changes may come in.
  const caughtUp = await isAncestor(git, rewrittenTo, report.commit);
  const tree = caughtUp ? await mergeTrees(git, head, report.commit) : await applyChanges(git, merged ?? start, report.commit, head);
  if (isConflict(tree)) return tree;
  return commitTree(
    git,
    tree,
    [head, ...(await mergedByPod(repository, sortie, activeRound(sortie), head, report.commit))],
    report.summary,
  );
}

/** Merges Pods one after another, without a checkout, and stops at the first that conflicts. */
async function combine(
  repository: Repository,
  sortie: Sortie,
  pods: ReportedPod[],
): Promise<string | { pod: ReportedPod; message: string }> {
  const round = activeRound(sortie);
  let head = round.head!;
  for (const pod of pods) {
    const next = await mergeOne(repository, sortie, head, pod);
    if (isConflict(next)) return { pod, message: conflictMessage(pod.name, round.branch, next.conflicts) };
    head = next;
  }
  return head;
}

export async function anticipateMerges(captain: Captain, mission: string): Promise<void> {
  const sortie = captain.ledger.open(mission);
  const pods = sortie
    ? livePods(activeRound(sortie))
        .filter(hasUnmergedReport)
        .filter(({ rewrittenTo }) => rewrittenTo === null)
    : [];
  if (pods.length === 0) return;
  const repository = await captain.repository();
  if (captain.config.verify === undefined) repository.fence.expectMove();
  // `merge_agent` meets the same fault, and reports it.
  await combine(repository, sortie!, pods).catch(() => undefined);
}

export function mergeAgents(
  captain: Captain,
  mission: string,
  names: string[],
): Promise<Refusal | { status: "merged" | "queued"; head?: string; next?: string }> {
  return captain.onBranch(mission, async () => {
    const pods = await captain.decide(mission, (draft) => mayMerge(draft, names));
    if (isRefusal(pods)) return pods;
    const sortie = captain.sortie(mission);
    const round = activeRound(sortie);
    const repository = await captain.repository();
    const head = await combine(repository, sortie, pods);
    if (typeof head !== "string") {
      const others =
        pods.indexOf(head.pod) > 0 ? " Nothing was merged. The conflict may be with a Pod named before it: merge those first." : "";
      return refuse("conflict", head.message + others);
    }
    if (!(await hasPassed(captain, head))) {
      return (
        (await captain.decide(mission, (draft) => queue(draft, names))) ?? {
          status: "queued",
          next: "verify is running. End your turn: the result comes as a prompt.",
        }
      );
    }
    const refusal = await captain.decide(mission, (draft) => merge(draft, pods, round.head!, head));
    if (refusal) return refusal;
    // The Captain may read the merged files with its very next call.
    await placeWorktree(captain, mission, round.number);
    return { status: "merged", head };
  });
}

/**
 * Verifies all queued Pods as one batch. A batch that fails is halved until the Pod that breaks it stands alone. Once
 * the first half is merged, the second gives the tree that has already failed, so that run is saved.
 */
export async function drainMergeQueue(captain: Captain, mission: string): Promise<void> {
  const repository = await captain.repository();
  const failures = new Map<string, Verdict>();
  const queued = (): ReportedPod[] =>
    (captain.ledger.open(mission)?.rounds.flatMap(livePods) ?? []).filter(hasUnmergedReport).filter((pod) => pod.queued);

  const attempt = async (ids: string[]): Promise<void> => {
    const pods = queued().filter(({ id }) => ids.includes(id));
    if (pods.length === 0) return;
    const sortie = captain.sortie(mission);
    const round = activeRound(sortie);
    const head = await combine(repository, sortie, pods);
    if (typeof head !== "string") {
      if (head.pod !== pods[0]) return split(pods, pods.indexOf(head.pod));
      await captain.decide(mission, (draft) => bounce(draft, head.pod, `${head.message} ${mergedSoFar(draft)}`));
      return attempt(ids);
    }
    const verdict = await verify(captain, head, mission, failures);
    if (verdict.passed) {
      await captain.onBranch(mission, () => captain.decide(mission, (draft) => mergeVerified(draft, pods, round.head!, head)));
      return;
    }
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
