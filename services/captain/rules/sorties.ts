import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { isEndedSortie, isOpenRound, type Sortie } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { allPods, hasOpenPull, livePods, podNamed, podOf } from "./lookup.ts";
import { beginRound, endRound, REOPENED, retirePods } from "./rounds.ts";

export interface Opening {
  title: string;
  askedBy: string;
  worktree: string;
  /** Whether a person asked this project directly, or its own Council agreed. */
  cleared: boolean;
}

/** Opens the sortie with round 1, or reopens an ended one with its next round. */
export function openSortie(draft: Draft, { title, askedBy, worktree, cleared }: Opening): void {
  if (draft.exists && !isEndedSortie(draft.sortie)) return;
  const reopening = draft.exists;
  if (reopening) draft.add({ type: "sortie-reopened", cleared }, { type: "agent-resumed", agent: CAPTAIN });
  else draft.add({ type: "sortie-opened", project: draft.setting.name, askedBy, worktree, cleared });
  beginRound(draft, title);
  if (reopening) draft.firstTime(draft.round, REOPENED);
}

/** Why an agent may not use a tool that changes anything, if it may not. */
export function offDuty(sortie: Sortie, agent: string): Refusal | undefined {
  const pod = podOf(sortie, agent);
  if (agent !== CAPTAIN && pod?.life !== "live") return refuse("agent-retired", "You have been retired. End your turn.");
  if (isEndedSortie(sortie)) return refuse("sortie-ended", `This sortie is ${sortie.state}. End your turn: a follow-up reopens it.`);
  if ((pod?.seat ?? sortie.captain).stopped) return refuse("stopped", "A person has stopped this work. End your turn.");
}

export function finish(draft: Draft, answer: string): Refusal | { status: "finished" | "answered" } {
  const { round, sortie } = draft;
  if (isOpenRound(round) && (round.head !== round.base || round.pullRequest || livePods(round).length > 0)) {
    return refuse("round-open", `Round ${round.number} has work in it. Deliver it with open_pull_request, or call abandon_round first.`);
  }
  draft.sayAs(CAPTAIN, { kind: "answer", text: answer });
  // A person has written again meanwhile, and that needs a turn.
  if (sortie.asked > sortie.captain.shown) return { status: "answered" };
  if (isOpenRound(round)) endRound(draft, round, "abandoned", "The Captain answered without a change.");
  // An open pull request still needs its watcher.
  if (sortie.rounds.some(hasOpenPull)) return { status: "answered" };
  end(draft, "finished", false, "The sortie has finished.");
  return { status: "finished" };
}

function end(draft: Draft, state: "finished" | "archived", left: boolean, reason: string): void {
  draft.withdraw(() => true, reason);
  for (const round of draft.sortie.rounds) {
    retirePods(draft, round);
    if (round.landing) draft.add({ type: "landing-ended", round: round.number });
  }
  draft.add({ type: "sortie-ended", state, left });
}

/** Pull requests stay open. An amendment that was not delivered is dropped; its commits stay on its Pods' branches. */
export function archive(draft: Draft, by: string, left: boolean): void {
  if (!draft.exists || (draft.sortie.state === "archived" && (draft.sortie.left || !left))) return;
  const reason = "The sortie was archived.";
  for (const round of draft.sortie.rounds.filter(isOpenRound)) {
    if (!round.pullRequest) endRound(draft, round, "abandoned", reason);
    else {
      draft.add({ type: "head-moved", round: round.number, head: round.pushed!.head, rewritten: true });
      draft.add({ type: "round-sealed", round: round.number, pullRequest: round.pullRequest });
    }
  }
  end(draft, "archived", left, reason);
  draft.progress(`${draft.setting.name} ${left ? "left the mission" : "was archived"} (${by}). Its branches and transcripts are kept.`);
}

/** Gives the agents whose turns must now be interrupted. */
export function stop(draft: Draft, by: string, podName: string | undefined): Refusal | string[] {
  const pod = podName !== undefined && draft.exists ? podNamed(draft.sortie, podName) : undefined;
  if (podName !== undefined && !pod) return refuse("unknown-agent", `${draft.setting.name} has no Pod "${podName}" in this mission.`);
  if (pod && pod.life !== "live") return refuse("agent-retired", `The Pod "${pod.name}" is already retired.`);
  if (!draft.exists || isEndedSortie(draft.sortie)) return [];

  const agents = pod ? [pod.id] : [CAPTAIN, ...allPods(draft.sortie).flatMap(({ id, life }) => (life === "live" ? [id] : []))];
  if (!pod) draft.add({ type: "sortie-stopped" });
  for (const agent of agents) draft.add({ type: "agent-stopped", agent });
  draft.progress(`${by} stopped ${pod ? `the Pod ${pod.name} in ` : ""}${draft.setting.name}. A follow-up resumes it.`);
  return agents;
}

/** Announces, once, a fault that Fleet keeps retrying. */
export function meetTrouble(draft: Draft, key: string, message: string): void {
  if (!draft.exists || key in draft.sortie.troubles) return;
  draft.add({ type: "trouble-met", key, message });
  draft.say({
    kind: "failure",
    text: `${draft.setting.name}: ${message}\nNothing is lost. Fleet keeps trying, and a follow-up tries again at once.`,
  });
}

export function mendTrouble(draft: Draft, key: string): void {
  if (draft.exists && key in draft.sortie.troubles) draft.add({ type: "trouble-mended", key });
}
