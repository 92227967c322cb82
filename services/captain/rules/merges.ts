import { shortCommit } from "../../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Pod, Report } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { livePods, podOf } from "./lookup.ts";
import { livePodNamed } from "./pods.ts";
import { sealOf } from "./rounds.ts";

export type ReportedPod = Pod & { report: Report };

export const hasUnmergedReport = (pod: Pod): pod is ReportedPod => pod.report !== null && pod.report.commit !== pod.merged;

const mergedPods = ({ round }: Draft): Pod[] => livePods(round).filter((pod) => pod.merged !== null && !hasUnmergedReport(pod));

const namesOf = (pods: Pod[]): string => pods.map(({ name }) => name).join(", ");

/** The named Pods that have something to merge. */
export function mayMerge(draft: Draft, names: string[]): ReportedPod[] | Refusal {
  const sealed = sealOf(draft.round);
  if (sealed) return sealed;
  const named = names.map((name) => livePodNamed(draft, name));
  const refusal = named.find(isRefusal);
  if (refusal) return refusal;
  const pods = [...new Set(named as Pod[])];
  const silent = pods.filter(({ report }) => report === null);
  if (silent.length > 0) return refuse("nothing-to-merge", `No report yet from: ${namesOf(silent)}. Merge only Pods that have reported.`);
  const ready = pods.filter(hasUnmergedReport);
  return ready.length > 0 ? ready : refuse("nothing-to-merge", `Everything that ${namesOf(pods)} reported is already merged.`);
}

export function queue(draft: Draft, names: string[]): Refusal | undefined {
  const pods = mayMerge(draft, names);
  if (isRefusal(pods)) return pods;
  for (const { id, queued } of pods) if (!queued) draft.add({ type: "pod-queued", pod: id });
}

/** Moves the round's branch from the head that the merge was computed on. */
export function merge(draft: Draft, pods: ReportedPod[], from: string, to: string): Refusal | undefined {
  const { round } = draft;
  const sealed = sealOf(round);
  if (sealed) return sealed;
  const live = livePods(round).map(({ id }) => id);
  if (round.head !== from || pods.some(({ id }) => !live.includes(id)))
    return refuse("round-changed", "The round changed meanwhile. Try again.");
  draft.add({ type: "head-moved", round: round.number, head: to, rewritten: false });
  for (const { id, report } of pods) draft.add({ type: "pod-merged", pod: id, commit: report.commit });
  draft.progress(`Merged ${namesOf(pods)} into ${round.branch}, now at ${shortCommit(to)}.`);
}

export const conflictMessage = (name: string, branch: string, files: string[]): string =>
  `${name} conflicts with the round's branch in: ${files.join(", ")}. With message_agent, have it run \`git merge ${branch}\`, resolve the conflict, commit and report again.`;

/** Takes a Pod off the queue unmerged, and tells the Captain why. */
export function bounce(draft: Draft, { id, report }: ReportedPod, why: string): void {
  const pod = podOf(draft.sortie, id)!;
  if (!pod.queued) return;
  // A Pod that has reported again meanwhile stays queued, with its new commit.
  if (pod.report!.commit !== report.commit) return;
  draft.add({ type: "pod-unqueued", pod: id });
  draft.notify(why);
}

export function mergeVerified(draft: Draft, pods: ReportedPod[], from: string, to: string): Refusal | undefined {
  const refusal = merge(draft, pods, from, to);
  if (refusal) return refusal;
  // One prompt when the queue is done, rather than one for each part of it.
  if (livePods(draft.round).some(({ queued }) => queued)) return undefined;
  const merged = mergedPods(draft);
  draft.notify(`verify passed, and the merge queue is empty. Merged: ${namesOf(merged)}. The round's branch is at ${shortCommit(to)}.`);
}

export function mergedSoFar(draft: Draft): string {
  const merged = mergedPods(draft);
  return merged.length > 0 ? `Merged so far: ${namesOf(merged)}.` : "Nothing is merged yet.";
}
