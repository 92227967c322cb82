import type { ProjectConfig } from "../../../shared/protocol/config.ts";
import { shortCommit } from "../../../shared/protocol/names.ts";
import type { Check, NewRequest } from "../../../shared/protocol/request.ts";
import { isOpenRound, type Round, type Sortie } from "../../../shared/protocol/sortie.ts";
import { declinedKey } from "./decisions.ts";
import type { Move } from "./deliveries.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { hasOpenPull, pendingFor, roundOf } from "./lookup.ts";
import { branchFor, endRound, nameOf, voidMerge } from "./rounds.ts";

export const MAX_ATTEMPTS = 3;

/** Something wrong with a pull request. `key` names this occurrence, and `failure` the thing that keeps failing. */
export interface Setback {
  key: string;
  failure: string;
  text: string;
}

export interface Remark {
  key: string;
  text: string;
}

/** `mergedHead` is the part of the round's own history that the merge took. */
export function landed(draft: Draft, round: Round, mergedHead: string): void {
  const amending = isOpenRound(round);
  const number = draft.sortie.rounds.length + 1;
  const stranded = amending || round.head !== mergedHead;
  if (stranded) draft.add({ type: "work-stranded", from: round.number, number, branch: branchFor(draft, number), base: mergedHead });
  endRound(draft, round, "merged", "The pull request has been merged.");
  draft.say({ kind: "ended", text: `${nameOf(draft, round)} has landed: ${round.pullRequest!.url}` });
  if (!stranded) return;
  const next =
    draft.sortie.active === number ? "Go on there" : `Once the active round is delivered, call continue_round with round ${number}`;
  draft.notify(
    `Pull request #${round.pullRequest!.number} was merged before the amendment was delivered. Its commits and Pods have moved to round ${number}. ${next}; open_pull_request will open a new pull request.`,
  );
}

export function closed(draft: Draft, round: Round): void {
  const amending = isOpenRound(round);
  endRound(draft, round, "closed", "The pull request has been closed.");
  const text = `${nameOf(draft, round)} was closed without landing. Its branch ${round.branch} is kept.`;
  draft.say({ kind: "ended", text });
  if (amending) draft.notify(`${text} Its Pods are retired. Do nothing more unless a person asks.`);
}

/** A sealed branch follows a person's push. An amendment takes it in at its next delivery. */
export function personPushed(draft: Draft, round: Round, head: string, rewritten: boolean): void {
  const sealed = round.state === "sealed";
  draft.add({ type: "branch-pushed", round: round.number, head, taken: sealed });
  if (sealed) draft.add({ type: "head-moved", round: round.number, head, rewritten });
  voidMerge(draft, round, "Someone pushed to the branch.");
  draft.progress(`Someone pushed ${shortCommit(head)} to ${round.branch}. Fleet takes it in.`);
}

export function seeChecks(draft: Draft, round: Round, checks: Check[]): void {
  if (JSON.stringify(checks) !== JSON.stringify(round.checks)) draft.add({ type: "checks-seen", round: round.number, checks });
  for (const { name, state } of checks) {
    const failure = `check ${name}`;
    if (state === "passed" && round.attempts[failure]) draft.add({ type: "attempts-counted", round: round.number, failure, count: 0 });
  }
}

/** Each setback is put to the Captain once, and to the Council when the Captain has had its attempts. */
export function setBack(draft: Draft, round: Round, setbacks: Setback[]): void {
  const forCaptain: string[] = [];
  for (const { key, failure, text } of setbacks) {
    if (!draft.firstTime(round, key)) continue;
    const count = (round.attempts[failure] ?? 0) + 1;
    draft.add({ type: "attempts-counted", round: round.number, failure, count: count > MAX_ATTEMPTS ? 0 : count });
    if (count <= MAX_ATTEMPTS) forCaptain.push(text);
    else {
      draft.askCouncil({
        purpose: "question",
        kind: "question",
        round: round.number,
        revision: round.pushed!.head,
        title: `${nameOf(draft, round)}: ${failure} is still there after ${MAX_ATTEMPTS} attempts. What now?`,
        effect: "The answer goes to the Captain, who may then amend the round.",
        body: text,
      });
    }
  }
  if (forCaptain.length === 0) return;
  if (round.state === "sealed") draft.add({ type: "round-unlocked", round: round.number });
  const next = round.state === "sealed" ? `\n\nTo mend it, call continue_round with round ${round.number}.` : "";
  draft.notify(`${nameOf(draft, round)}:\n\n${forCaptain.join("\n\n")}${next}`);
}

export function review(draft: Draft, round: Round, remarks: Remark[]): void {
  for (const { key, text } of remarks) {
    if (!draft.firstTime(round, key)) continue;
    if (round.state === "sealed" && !round.reopenable) draft.add({ type: "round-unlocked", round: round.number });
    draft.notify(`Feedback on ${nameOf(draft, round)}, as information:\n\n${text}`, CAPTAIN, "review");
  }
}

export interface Readiness {
  baseBranch: string;
  draft: boolean;
  conflicted: boolean | null;
  changesRequested: boolean;
  /** Until then, a commit without checks may only be waiting for them to start. */
  checksDueBy: number;
}

/** Why a pull request cannot land now; null if it can, and undefined if that is not known yet. */
export function obstacle(round: Round, seen: Readiness, now: number): string | null | undefined {
  const failed = round.checks.find(({ state }) => state === "failed");
  if (round.state !== "sealed" || round.restack) return "The round is being changed.";
  if (round.parent !== null || round.pullRequest!.target !== seen.baseBranch) return `It does not target ${seen.baseBranch}.`;
  if (failed) return `The check ${failed.name} failed.`;
  if (round.checks.some(({ state }) => state === "pending")) return "Checks are running.";
  if (seen.conflicted) return `It conflicts with ${seen.baseBranch}.`;
  if (seen.changesRequested) return "A reviewer has asked for changes.";
  if (seen.draft) return "It is a draft.";
  return seen.conflicted === null || (round.checks.length === 0 && now < seen.checksDueBy) ? undefined : null;
}

export const needsMergeRequest = (config: ProjectConfig, sortie: Sortie, round: Round): boolean =>
  config.mergeGate &&
  round.state === "sealed" &&
  !pendingFor(sortie, round.number, "merge") &&
  !round.noticed.includes(declinedKey(round.head!));

export function requestMerge(
  draft: Draft,
  round: Round,
  facts: Pick<NonNullable<NewRequest["merge"]>, "diffstat" | "sinceLastReview">,
): void {
  if (!needsMergeRequest(draft.setting.config, draft.sortie, round)) return;
  const { number, url, target } = round.pullRequest!;
  const { verify } = draft.setting.config;
  draft.askCouncil({
    purpose: "merge",
    kind: "merge",
    round: round.number,
    revision: round.head!,
    title: round.title,
    effect: `Approving lands exactly ${shortCommit(round.head!)} on ${target} in ${draft.setting.name}, by ${draft.setting.config.mergeMethod}.`,
    body: [
      round.checks.length === 0 ? "It has no checks on the forge." : "All of its checks have passed.",
      ...(verify ? [`Each merge into it passed \`${verify}\`.`] : []),
    ].join(" "),
    notes: round.after.map(({ project }) => `It lands only after ${project} has.`),
    merge: { number, url, checks: round.checks, ...facts },
  });
}

/** Records the intent to restack a sealed round. The caller has found the round's own patch unchanged. */
export function beginRestack(draft: Draft, number: number, from: string, { head, base, parent }: Move): void {
  const round = roundOf(draft.sortie, number);
  if (round.state !== "sealed" || round.head !== from || round.restack) return;
  voidMerge(draft, round, "The round was restacked.");
  draft.add({ type: "restack-begun", round: number, head, base, parent });
}

/** `target` is null if the branch had moved, and nothing was pushed. */
export function endRestack(draft: Draft, number: number, target: string | null): void {
  const round = roundOf(draft.sortie, number);
  const { restack } = round;
  if (!restack || !hasOpenPull(round)) return;
  draft.add({ type: "restack-ended", round: number });
  if (target === null) return;
  const rewritten = restack.head !== round.head;
  if (rewritten) draft.add({ type: "head-moved", round: number, head: restack.head, rewritten });
  draft.add({ type: "branch-pushed", round: number, head: restack.head, taken: true });
  draft.add({ type: "base-moved", round: number, base: restack.base, parent: restack.parent });
  draft.progress(
    `${nameOf(draft, round)} was restacked onto ${target}${rewritten ? `, with the same patch, and is now at ${shortCommit(restack.head)}` : ""}.`,
  );
}

export function landingRefused(draft: Draft, round: Round, base: string, { refused, message }: { refused: string; message: string }): void {
  if (!round.landing) return;
  const { head } = round.landing;
  voidMerge(draft, round, message);
  if (refused === "verify-failed") {
    draft.firstTime(round, declinedKey(head, base));
    setBack(draft, round, [{ key: `verify:${head}:${base}`, failure: "verify on the base", text: message }]);
  }
  draft.say({ kind: "failure", text: `${nameOf(draft, round)} did not land. ${message}` });
}
