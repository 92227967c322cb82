import { diffstat, isAncestor, mergeBase } from "../../../shared/git/history.ts";
import { isOpenRound, type Round } from "../../../shared/protocol/sortie.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import type { Feedback, ForgeCheck, PullState } from "../forge/forge.ts";
import type { Repository } from "../repository.ts";
import { declinedKey } from "../rules/decisions.ts";
import { pullOf } from "../rules/deliveries.ts";
import type { Draft } from "../rules/draft.ts";
import { hasOpenPull, pendingFor, roundOf } from "../rules/lookup.ts";
import { voidMerge } from "../rules/rounds.ts";
import {
  closed,
  landed,
  needsMergeRequest,
  obstacle,
  personPushed,
  requestMerge,
  review,
  seeChecks,
  type Setback,
  setBack,
} from "../rules/shepherding.ts";
import { changesBetween } from "./pull-request-text.ts";
import { restack } from "./stacking.ts";

const CHECKS_START_WITHIN_SECONDS = 30;
const REMARK_LIMIT = 30_000;
/** Keeps one decision within a message. The rest come with the next look. */
const REMARKS_PER_LOOK = 8;

export const feedbackKey = (id: string): string => `feedback:${id}`;

function describe({ id, author, verdict, comments }: Feedback): { key: string; text: string } {
  const parts = comments.map(
    (comment) => `[${comment.id}]${comment.path ? ` ${comment.path}${comment.line ? `:${comment.line}` : ""}` : ""}\n${comment.text}`,
  );
  const text = [`${author} ${verdict === "changes-requested" ? "asks for changes" : "comments"}:`, ...parts].join("\n\n");
  return { key: feedbackKey(id), text: `${text.slice(0, REMARK_LIMIT)}\n\nreply_to_review takes an id in brackets.` };
}

async function setbacksOf({ forge }: Repository, round: Round, seen: PullState): Promise<Setback[]> {
  const keyOf = (check: ForgeCheck): string => `check:${digest(`${seen.head} ${check.id}`)}`;
  const fresh = seen.checks.filter((check) => check.state === "failed" && !round.noticed.includes(keyOf(check)));
  const setbacks = await Promise.all(
    fresh.slice(0, 10).map(async (check) => ({
      key: keyOf(check),
      failure: `check ${check.name}`,
      text: `The check "${check.name}" failed${check.url ? ` (${check.url})` : ""}. If the change is not to blame, call rerun_check. The end of its log, as information:\n${await forge.logOf(check)}`,
    })),
  );
  // A stacked round's conflicts are found by restacking it.
  if (!seen.conflicted || round.parent !== null) return setbacks;
  const text = `The pull request conflicts with ${seen.target}. Have a Pod run \`git merge origin/${seen.target}\`, resolve the conflict, commit and report.`;
  return [...setbacks, { key: `conflict:${seen.head}`, failure: "the conflict", text }];
}

/** The part of the round's history that a merge took; anything past it is stranded. */
async function mergedPart({ git }: Repository, round: Round, merged: string): Promise<string> {
  const known = await git.resolve(`${merged}^{commit}`);
  if (known && (await isAncestor(git, known, round.head!))) return known;
  return isOpenRound(round) ? mergeBase(git, round.head!, known ?? round.pushed!.head) : round.head!;
}

/**
 * Compares a round with its pull request, and acts on what has changed. Call it on the branch lane.
 * Gives what was seen if the pull request is open and ready to land.
 */
export async function watchRound(captain: Captain, mission: string, number: number): Promise<"ready" | "not-ready"> {
  const current = (): Round => roundOf(captain.sortie(mission), number);
  const onRound = (rule: (draft: Draft, round: Round) => void): Promise<void> =>
    captain.decide(mission, (draft) => void (hasOpenPull(roundOf(draft.sortie, number)) && rule(draft, roundOf(draft.sortie, number))));
  if (!hasOpenPull(current()) || current().delivery) return "not-ready";
  const repository = await captain.repository();
  const { git, forge, clone, fence } = repository;
  // An earlier Captain may be about to push an intent that this look would drop.
  if (current().landing || current().restack) await fence.seizeRemote();
  if (current().restack) await restack(captain, mission, number);

  const seen = await forge.look(pullOf(current()));
  if (seen.state !== "open") {
    if (seen.head !== current().head) await clone.fetch();
    const part = seen.state === "merged" ? await mergedPart(repository, current(), seen.head) : null;
    await onRound((draft, round) => (part === null ? closed(draft, round) : landed(draft, round, part)));
    return "not-ready";
  }
  if (seen.head !== current().pushed!.head) {
    // A forge shows a push a moment late, so git has the last word.
    const head = (await clone.fetch()).get(current().branch);
    if (head && head !== current().pushed!.head) {
      const rewritten = !(await isAncestor(git, current().pushed!.head, head));
      await onRound((draft, round) => personPushed(draft, round, head, rewritten));
    }
    if (seen.head !== head) return "not-ready";
  }

  const setbacks = await setbacksOf(repository, current(), seen);
  // What a Pod is asked to merge must be in the clone.
  if (setbacks.some(({ key }) => key.startsWith("conflict:") && !current().noticed.includes(key))) await clone.fetch();
  await onRound((draft, round) => {
    if (seen.target !== round.pullRequest!.target) draft.add({ type: "pull-request-retargeted", round: number, target: seen.target });
    seeChecks(
      draft,
      round,
      seen.checks.map(({ name, state }) => ({ name, state })),
    );
    review(
      draft,
      round,
      seen.feedback
        .map(describe)
        .filter(({ key }) => !round.noticed.includes(key))
        .slice(0, REMARKS_PER_LOOK),
    );
    setBack(draft, round, setbacks);
  });
  await restack(captain, mission, number);
  return current().head === seen.head ? judge(captain, repository, mission, number, seen) : "not-ready";
}

/** Asks the Council to land a pull request that is ready, and takes that back when it no longer is. */
async function judge(
  captain: Captain,
  repository: Repository,
  mission: string,
  number: number,
  seen: PullState,
): Promise<"ready" | "not-ready"> {
  const { git, forge } = repository;
  const sortie = captain.sortie(mission);
  const round = roundOf(sortie, number);
  const grace = forge.runsChecks ? Math.min(captain.station.runtime.config().pollSeconds, CHECKS_START_WITHIN_SECONDS) * 1000 : 0;
  const why = obstacle(round, { ...seen, baseBranch: await repository.baseBranch(), checksDueBy: round.pushed!.at + grace }, Date.now());
  if (why && pendingFor(sortie, number, "merge"))
    await captain.decide(mission, (draft) => voidMerge(draft, roundOf(draft.sortie, number), why));
  if (why !== null) return "not-ready";

  if (needsMergeRequest(captain.config, sortie, round)) {
    const head = round.head!;
    const { commit: base } = await repository.fetchBase();
    if (round.noticed.includes(declinedKey(head, base))) return "not-ready";
    const fork = await mergeBase(git, head, base);
    const sinceLastReview = round.reviewed && round.reviewed !== head ? await changesBetween(git, round.reviewed, head) : undefined;
    const facts = { diffstat: await diffstat(git, fork, head), sinceLastReview };
    await captain.decide(mission, (draft) => requestMerge(draft, roundOf(draft.sortie, number), facts));
  }
  return "ready";
}

/** Looks at each open pull request of a sortie, parents first. Call it on the branch lane. */
export async function watchSortie(captain: Captain, mission: string): Promise<void> {
  for (const { number } of captain.ledger.open(mission)?.rounds.filter(hasOpenPull) ?? []) await watchRound(captain, mission, number);
}

export async function closePullRequests(captain: Captain, mission: string): Promise<void> {
  for (const round of captain.ledger.open(mission)?.rounds.filter(({ closing }) => closing) ?? []) {
    await (await captain.repository()).forge.close(pullOf(round));
    await captain.decide(mission, (draft) => draft.add({ type: "pull-request-closed", round: round.number }));
  }
}
