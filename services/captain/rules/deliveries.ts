import { shortCommit } from "../../../shared/protocol/names.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Delivery, PullRequest, Round } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { livePods, pendingFor, roundOf } from "./lookup.ts";
import { hasUnmergedReport } from "./merges.ts";
import { nameOf, planGateOf, sealOf } from "./rounds.ts";

export const nothingToDeliver = (): Refusal =>
  refuse("nothing-to-deliver", "The round's branch has no changes. Merge a Pod's work first, or call finish if no change is needed.");

export function mayDeliver(draft: Draft): Refusal | undefined {
  const { round, sortie } = draft;
  const sealed = sealOf(round);
  if (sealed) return sealed;
  const pods = livePods(round);
  if (pods.some(({ queued }) => queued))
    return refuse("merges-pending", "A merge is still being verified. End your turn: the result comes as a prompt.");
  const unmerged = pods.filter((pod) => pod.owesReport || hasUnmergedReport(pod)).map(({ name }) => name);
  if (unmerged.length > 0)
    return refuse("pods-unmerged", `These Pods have work that is not merged: ${unmerged.join(", ")}. Merge them, or call dismiss_agent.`);
  if (round.head === round.base) return nothingToDeliver();
  if (pendingFor(sortie, round.number, "orphan")) {
    return refuse(
      "parent-closed",
      "The round under this one did not land. End your turn: the Council is deciding what becomes of its commits.",
    );
  }
  return planGateOf(draft);
}

/** From here on the round's patch is fixed. `head` is the commit that was checked for delivery. */
export function beginDelivery(draft: Draft, head: string, delivery: Delivery): Refusal | undefined {
  const refusal = mayDeliver(draft);
  if (refusal) return refusal;
  if (draft.round.head !== head) return refuse("round-changed", "The round changed meanwhile. Try again.");
  draft.add({ type: "delivery-begun", round: draft.round.number, delivery });
}

/** The push did not happen, so the round is open again. */
export function dropDelivery(draft: Draft, number: number, cause: string): void {
  if (!roundOf(draft.sortie, number).delivery) return;
  draft.add({ type: "delivery-dropped", round: number });
  draft.say({
    kind: "failure",
    text: `${draft.setting.name}: round ${number} could not be pushed. ${cause}\nNothing is lost. Once that is mended, a follow-up delivers it.`,
  });
}

export function seal(draft: Draft, number: number, opened: Omit<PullRequest, "state">): void {
  const round = roundOf(draft.sortie, number);
  const { delivery } = round;
  if (!delivery) return;
  const amended = round.pullRequest !== null;
  // A round has one pull request for life, whatever a forge answers later.
  const pullRequest = { ...opened, ...round.pullRequest, target: opened.target, state: "open" as const };
  draft.add({ type: "round-sealed", round: number, pullRequest });
  for (const { id } of round.pods) draft.firstTime(round, `delivered:${id}`);
  const text = amended
    ? `Updated pull request #${pullRequest.number}, ${delivery.title}: ${pullRequest.url}\n\n${delivery.changes}`
    : `Opened pull request #${pullRequest.number}, ${delivery.title}: ${pullRequest.url}`;
  draft.sayAs(CAPTAIN, { kind: "delivery", text });
  for (const earlier of draft.sortie.rounds.filter(({ reopenable }) => reopenable)) {
    draft.notify(
      `${nameOf(draft, earlier)} still has feedback or a failure to deal with. You can now call continue_round with round ${earlier.number}.`,
    );
  }
}

export interface Move {
  head: string;
  base: string;
  parent: number | null;
  rewritten: boolean;
}

/** Moves a round that is still open onto what it must be delivered against. */
export function realign(draft: Draft, number: number, from: string, { head, base, parent, rewritten }: Move): Refusal | undefined {
  const round = roundOf(draft.sortie, number);
  const sealed = sealOf(round);
  if (sealed || round.head !== from) return sealed ?? refuse("round-changed", "The round changed meanwhile. Try again.");
  if (head !== from) draft.add({ type: "head-moved", round: number, head, rewritten });
  if (base !== round.base || parent !== round.parent) draft.add({ type: "base-moved", round: number, base, parent });
  if (round.pushed?.taken === false) draft.add({ type: "branch-pushed", round: number, head: round.pushed.head, taken: true });
  if (rewritten) draft.progress(`${nameOf(draft, round)} was restacked onto ${shortCommit(base)}.`);
}

export const pullOf = ({
  pullRequest,
  branch,
  pushed,
  base,
}: Round): { number: number; branch: string; target: string; head: string; base: string } => ({
  number: pullRequest!.number,
  target: pullRequest!.target,
  branch,
  head: pushed!.head,
  base: base!,
});
