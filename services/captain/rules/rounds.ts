import { headline } from "../../../shared/protocol/names.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { isEndedRound, isOpenRound, type Plan, type Round } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { hasOpenPull, livePods, roundOf } from "./lookup.ts";

/** The revision of an approval given in advance, and the hash of the plan that stands in until there is one. */
export const WAIVED = "waived";
/** Marks a round that began because an ended sortie was reopened. */
export const REOPENED = "reopened";

/** An invited sortie needs its own Council's approval even where the plan gate is off. */
export const isGated = ({ setting, sortie }: Draft): boolean => setting.config.planGate || !sortie.cleared;

export const branchFor = ({ setting, mission }: Draft, number: number): string =>
  `${setting.config.branchPrefix}${mission}/${setting.name}-r${number}`;

export const nameOf = ({ setting }: Draft, { number, pullRequest }: Round): string =>
  `${setting.name} round ${number}${pullRequest ? ` (pull request #${pullRequest.number})` : ""}`;

/** The seal. It also covers a delivery under way, and a round that has ended. */
export function sealOf(round: Round): Refusal | undefined {
  if (isOpenRound(round) && !round.delivery) return undefined;
  if (round.delivery) return refuse("round-sealed", `Round ${round.number} is being delivered, and cannot change.`);
  if (round.state !== "sealed") return refuse("round-sealed", `Round ${round.number} is ${round.state}. New work needs start_round.`);
  return refuse(
    "round-sealed",
    `Round ${round.number} is sealed: its pull request is under review. When a person next writes, call continue_round to amend it, or start_round for something new.`,
  );
}

export function planGateOf(draft: Draft): Refusal | undefined {
  const { state } = draft.round;
  if (state === "working" || !isGated(draft)) return undefined;
  const next = state === "planning" ? "Call propose_plan first." : "End your turn: the Council's decision comes as a prompt.";
  return refuse("plan-not-approved", `This round's plan is not approved. ${next}`);
}

export function retirePods(draft: Draft, round: Round): void {
  for (const { id } of livePods(round)) {
    draft.add({ type: "pod-retired", pod: id });
    draft.withdraw(({ pod }) => pod === id, "The Pod that asked was retired.");
  }
}

/** Lapses the request to land a round, and an approval of it that has not been used. */
export function voidMerge(draft: Draft, round: Round, reason: string): void {
  draft.withdraw((pending) => pending.purpose === "merge" && pending.round === round.number, reason);
  if (round.landing) draft.add({ type: "landing-ended", round: round.number });
}

export function endRound(draft: Draft, round: Round, state: "merged" | "closed" | "abandoned", reason: string): void {
  const closing = state === "abandoned" && hasOpenPull(round);
  draft.withdraw((pending) => pending.round === round.number && pending.purpose !== "question", reason);
  retirePods(draft, round);
  draft.add({ type: "round-ended", round: round.number, state, closing });
  if (state !== "merged")
    for (const child of draft.sortie.rounds) if (child.parent === round.number && !isEndedRound(child)) askAboutOrphan(draft, child, round);
}

function askAboutOrphan(draft: Draft, child: Round, parent: Round): void {
  draft.askCouncil({
    purpose: "orphan",
    kind: "question",
    approvable: true,
    round: child.number,
    revision: child.head ?? "",
    title: `Take round ${parent.number}'s commits out of round ${child.number}?`,
    effect: `Approving moves round ${child.number} onto the base branch with only its own commits. Any other answer keeps round ${parent.number}'s commits in it.`,
    body: `${nameOf(draft, child)} is stacked on ${nameOf(draft, parent)}, which ended without landing.`,
  });
}

export function beginRound(draft: Draft, title: string): void {
  for (const round of draft.sortie.rounds) retirePods(draft, round);
  const number = draft.sortie.rounds.length + 1;
  draft.add({ type: "round-started", number, title: headline(title), branch: branchFor(draft, number), gated: isGated(draft) });
}

/** Gives a new round its starting commit: a sealed round's head, or the base branch's. */
export function baseRound(draft: Draft, number: number, commit: string, parent: number | null, from: string): void {
  if (roundOf(draft.sortie, number).head !== null) return;
  draft.add(
    { type: "base-moved", round: number, base: commit, parent },
    { type: "head-moved", round: number, head: commit, rewritten: false },
  );
  draft.progress(`${draft.setting.name} round ${number} starts from ${from}.`);
}

export function proposePlan(
  draft: Draft,
  text: string,
  plan: Plan,
  notes: string[],
): Refusal | { status: "approved" | "pending"; next: string } {
  const { round } = draft;
  const sealed = sealOf(round);
  if (sealed) return sealed;
  const approved = { status: "approved", next: "Go on with spawn_agent." } as const;
  const pending = { status: "pending", next: "End your turn: the Council's decision comes as a prompt." } as const;
  if (round.plan?.hash === plan.hash && round.state !== "planning") return round.state === "working" ? approved : pending;

  draft.sayAs(CAPTAIN, { kind: "plan", text });
  draft.withdraw(({ purpose }) => purpose === "plan", "The Captain proposed another plan.");
  if (!isGated(draft) || (round.plan?.hash === WAIVED && round.pods.length === 0)) {
    draft.add({ type: "plan-approved", round: round.number, plan });
    return approved;
  }
  const cap = draft.setting.config.maxPods + round.extraPods;
  draft.add({ type: "plan-proposed", round: round.number, plan });
  draft.askCouncil({
    purpose: "plan",
    kind: "plan",
    round: round.number,
    revision: plan.hash,
    title: round.title,
    effect: `Approving lets up to ${cap} Pods work on round ${round.number} in ${draft.setting.name} and open a pull request.`,
    body: text,
    by: { role: "captain", name: draft.setting.name },
    notes,
  });
  return pending;
}

/** Applies an approval given in advance, which the council service has accepted or refused as `valid` says. */
export function applyWaiver(draft: Draft, valid: boolean): void {
  const { round, sortie } = draft;
  if (sortie.waiver === null) return;
  if (!valid || round.state !== "planning") return draft.add({ type: "waiver-set", request: null });
  draft.add({ type: "plan-approved", round: round.number, plan: { hash: WAIVED, excerpt: "", paths: [] } });
  draft.progress(`The Council waived the plan for ${nameOf(draft, round)}.`);
}

const noNewPrompt = (): Refusal =>
  refuse("no-new-prompt", "Nobody has asked for more since the delivery. End your turn: you will be prompted when someone does.");

const roundOpen = ({ number }: Round): Refusal =>
  refuse("round-open", `Round ${number} is still open. Deliver it with open_pull_request, or call abandon_round.`);

export function startRound(draft: Draft, title: string): Refusal | undefined {
  const { round, sortie } = draft;
  if (isOpenRound(round)) return roundOpen(round);
  if (!sortie.prompted && round.state !== "abandoned") return noNewPrompt();
  beginRound(draft, title);
}

export function continueRound(draft: Draft, number: number | undefined): Refusal | undefined {
  const { round: active, sortie } = draft;
  // Without a number, a setback in one earlier round means that round.
  const unlocked = sortie.prompted || active.reopenable ? undefined : sortie.rounds.findLast(({ reopenable }) => reopenable);
  const round = number === undefined ? (unlocked ?? active) : sortie.rounds[number - 1];
  if (!round) return refuse("unknown-round", `There is no round ${number}. The latest is ${sortie.rounds.length}.`);
  if (round.state === "merged")
    return refuse("already-merged", `Round ${round.number} has been merged. Call start_round for further changes.`);
  // A follow-up to an archived sortie starts a round before anyone knows whether it amends the last.
  const needless = round !== active && active.noticed.includes(REOPENED) && active.plan === null && active.pods.length === 0;
  if (isOpenRound(active) && !needless) return roundOpen(active);
  if (isEndedRound(round)) return refuse("round-ended", `Round ${round.number} is ${round.state}. Call start_round for further changes.`);
  const allowed = sortie.prompted || round.reopenable || round.state !== "sealed" || (needless && sortie.asked > round.sealedAfter);
  if (!allowed) return noNewPrompt();

  if (isOpenRound(active)) endRound(draft, active, "abandoned", "An earlier round is being amended instead.");
  if (round !== active) retirePods(draft, active);
  voidMerge(draft, round, "The round is being amended.");
  draft.add({ type: "round-continued", round: round.number });
  draft.progress(`${nameOf(draft, round)} is being amended.`);
}

export function abandonRound(draft: Draft, reason: string): Refusal | undefined {
  const { round, sortie } = draft;
  if (isEndedRound(round)) return refuse("round-ended", `Round ${round.number} is already ${round.state}.`);
  if (round.delivery || (round.state === "sealed" && !sortie.prompted)) return sealOf(round);
  if (round.pullRequest && sortie.asked <= round.sealedAfter)
    return refuse("no-new-prompt", "Only a person can have a pull request closed. Call ask_council.");
  endRound(draft, round, "abandoned", "The round was abandoned.");
  draft.sayAs(CAPTAIN, { kind: "ended", text: `${nameOf(draft, round)} was abandoned, and its branches are kept: ${reason}` });
}

export function raiseCap(draft: Draft, pods: number, reason: string): Refusal | undefined {
  const { round, setting } = draft;
  const sealed = sealOf(round);
  if (sealed) return sealed;
  const cap = setting.config.maxPods + round.extraPods;
  draft.withdraw(({ purpose }) => purpose === "cap", "The Captain asked again.");
  draft.askCouncil({
    purpose: "cap",
    kind: "budget",
    round: round.number,
    revision: `pods+${pods}`,
    title: `${pods} more ${pods === 1 ? "Pod" : "Pods"} for ${nameOf(draft, round)}`,
    effect: `Approving raises this round's cap from ${cap} to ${cap + pods} Pods.`,
    body: reason,
    by: { role: "captain", name: setting.name },
  });
}
