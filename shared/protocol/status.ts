import type { Issue, Member, Mission } from "./mission.ts";
import type { Check } from "./request.ts";
import {
  isEndedRound,
  isEndedSortie,
  isOpenRound,
  type Pod,
  type PullRequest,
  type Round,
  type RoundState,
  type Seat,
  type Sortie,
} from "./sortie.ts";
import type { Activity, Failure } from "./turn.ts";
import { type Budget, sumUsage, type Usage } from "./usage.ts";

export type AgentState = Activity | Failure["kind"] | "stopped" | "idle";
export type PodState = AgentState | "reported" | "merging" | "merged" | "archived";
export type MissionState =
  "open" | "working" | "waiting" | "paused" | "stopped" | "delivered" | "half-landed" | "landed" | "finished" | "archived";

export interface PodStatus {
  id: string;
  name: string;
  state: PodState;
  branch: string;
  worktree: string;
  host: string;
  usage: Usage;
  problem?: string;
  kept?: string;
}

export interface RoundStatus {
  number: number;
  title: string;
  state: RoundState;
  branch: string;
  base: string | null;
  head: string | null;
  parent: number | null;
  pullRequest: PullRequest | null;
  checks: Check[];
  /** Projects that must land first. */
  after: string[];
  pods: PodStatus[];
}

export interface SortieStatus {
  project: string;
  state: Sortie["state"];
  captain: AgentState;
  worktree: string;
  activeRound: number;
  rounds: RoundStatus[];
  /** Ids of the sortie's open requests. */
  requests: string[];
  arbitrations: string[];
  problems: string[];
  usage: Usage;
}

export interface MissionStatus {
  id: string;
  title: string;
  state: MissionState;
  openedAt: number;
  changedAt: number;
  askedBy: Member;
  issue?: Issue;
  members: Member[];
  sorties: SortieStatus[];
  usage: Usage;
}

function agentState(seat: Seat): AgentState {
  if (seat.stopped) return "stopped";
  return seat.failure?.kind ?? seat.turn?.activity ?? (seat.wake > seat.read ? "queued" : "idle");
}

export function podState(pod: Pod): PodState {
  if (pod.life === "archived") return "archived";
  const state = agentState(pod.seat);
  if (pod.owesReport || !pod.report) {
    if (state !== "idle") return state;
    return pod.asked ? "waiting" : pod.seat.shown === 0 ? "queued" : "idle";
  }
  if (pod.queued) return "merging";
  return pod.merged === pod.report.commit ? "merged" : "reported";
}

const podStatus = (pod: Pod): PodStatus => ({
  id: pod.id,
  name: pod.name,
  state: podState(pod),
  branch: pod.branch,
  worktree: pod.worktree,
  host: pod.host,
  usage: pod.seat.usage,
  problem: pod.seat.failure?.message,
  kept: pod.kept,
});

function roundStatus(round: Round): RoundStatus {
  const { number, title, state, branch, base, head, parent, pullRequest, checks } = round;
  return {
    number,
    title,
    state,
    branch,
    base,
    head,
    parent,
    pullRequest,
    checks,
    after: round.after.map(({ project }) => project),
    pods: round.pods.map(podStatus),
  };
}

export const usageOf = (sortie: Sortie): Usage =>
  sumUsage([sortie.captain.usage, ...sortie.rounds.flatMap((round) => round.pods.map((pod) => pod.seat.usage))]);

export const sortieStatus = (sortie: Sortie): SortieStatus => ({
  project: sortie.project,
  state: sortie.state,
  captain: agentState(sortie.captain),
  worktree: sortie.worktree,
  activeRound: sortie.active,
  rounds: sortie.rounds.map(roundStatus),
  requests: sortie.pending
    .filter(({ id, draft, withdrawn }) => !draft && !withdrawn && !sortie.rounds.some(({ landing }) => landing?.request === id))
    .map(({ id }) => id),
  arbitrations: sortie.arbitrations,
  problems: [...Object.values(sortie.troubles), ...(sortie.captain.failure ? [sortie.captain.failure.message] : [])],
  usage: usageOf(sortie),
});

function missionState({ rest }: Mission, sorties: Sortie[], budget: Budget | null): MissionState {
  if (sorties.length === 0) return rest?.state ?? "open";
  if (sorties.every(({ state }) => state === "archived")) return "archived";
  const live = sorties.filter((sortie) => !isEndedSortie(sortie));
  if (live.length > 0 && live.every(({ state }) => state === "stopped")) return "stopped";
  if (live.length > 0 && budget?.pausedBy) return "paused";

  const landed = sorties.filter(({ rounds }) => rounds.some(({ state }) => state === "merged"));
  const unlanded = sorties.filter((sortie) => !landed.includes(sortie) && sortie.rounds.some(({ pullRequest }) => pullRequest));
  if (landed.length > 0 && unlanded.length > 0) return "half-landed";
  const rounds = live.flatMap((sortie) => sortie.rounds);
  if (rounds.every(isEndedRound)) return landed.length > 0 ? "landed" : "finished";
  if (!rounds.some(isOpenRound)) return "delivered";
  return live.some(({ pending }) => pending.length > 0) ? "waiting" : "working";
}

/** A question that has been answered, or an invitation that was declined. Lists of missions leave these out. */
export const endedWithoutSortie = ({ sorties, state }: MissionStatus): boolean => sorties.length === 0 && state !== "open";

export const missionStatus = (mission: Mission, sorties: Sortie[], budget: Budget | null): MissionStatus => ({
  id: mission.id,
  title: mission.title,
  state: missionState(mission, sorties, budget),
  openedAt: mission.openedAt,
  changedAt: Math.max(mission.rest?.at ?? mission.openedAt, ...sorties.map(({ changedAt }) => changedAt)),
  askedBy: mission.askedBy,
  issue: mission.issue,
  members: mission.members,
  sorties: sorties.map(sortieStatus),
  usage: sumUsage(Object.values({ ...budget?.spent, ...Object.fromEntries(sorties.map((sortie) => [sortie.project, usageOf(sortie)])) })),
});
