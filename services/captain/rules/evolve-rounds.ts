import { isOpenRound, type Round, type Sortie } from "../../../shared/protocol/sortie.ts";
import { DECLINED, type RoundEvent, type SortieEvent } from "./events.ts";
import { newSeat } from "./evolve-agents.ts";
import { activeRound, roundOf } from "./lookup.ts";

export const newRound = (number: number, title: string, branch: string, state: Round["state"]): Round => ({
  number,
  title,
  state,
  branch,
  base: null,
  head: null,
  parent: null,
  plan: null,
  extraPods: 0,
  pods: [],
  delivery: null,
  restack: null,
  landing: null,
  closing: false,
  pullRequest: null,
  pushed: null,
  checks: [],
  sealedAfter: 0,
  reopenable: false,
  noticed: [],
  attempts: {},
  reviewed: null,
  after: [],
});

export function evolveRound(sortie: Sortie, event: RoundEvent, at: number): void {
  const round = roundOf(sortie, event.round);
  const set = (fields: Partial<Round>): void => void Object.assign(round, fields);
  switch (event.type) {
    case "plan-proposed":
      return set({ state: "awaiting-approval", plan: event.plan });
    case "plan-approved":
      Object.assign(sortie, { cleared: true, waiver: null });
      return set({ state: "working", plan: event.plan });
    case "plan-rejected":
      sortie.waiver = null;
      return set({ state: "planning" });
    case "cap-raised":
      return set({ extraPods: round.extraPods + event.pods });
    case "pod-spawned": {
      const { id, name, agentName: agent, start, placement, from } = event;
      const work = { report: null, owesReport: true, asked: false, queued: false, merged: null, rewrittenTo: null };
      return void round.pods.push({ ...placement, ...work, id, name, agent, start, from, seat: newSeat(from), life: "live" });
    }
    case "head-moved":
      if (event.rewritten) for (const pod of round.pods) pod.rewrittenTo = event.head;
      return set({ head: event.head });
    case "base-moved":
      return set({ base: event.base, parent: event.parent });
    case "delivery-begun":
      return set({ delivery: event.delivery, title: event.delivery.title });
    case "delivery-dropped":
      return set({ delivery: null });
    case "branch-pushed":
      if (round.pushed?.head === event.head) return set({ pushed: { ...round.pushed, taken: event.taken } });
      return set({
        pushed: { head: event.head, at, taken: event.taken, over: round.pushed?.taken ? round.pushed.head : round.pushed?.over },
        checks: [],
      });
    case "round-sealed":
      Object.assign(sortie, { prompted: false, waiver: null });
      return set({
        state: "sealed",
        sealedAfter: sortie.captain.shown,
        delivery: null,
        pullRequest: { ...event.pullRequest },
        reopenable: false,
        noticed: round.noticed.filter((key) => !key.startsWith(DECLINED)),
      });
    case "round-unlocked":
      return set({ reopenable: true });
    case "round-continued":
      Object.assign(sortie, { active: round.number, prompted: false, waiver: null });
      return set({ state: "working", reopenable: false });
    case "round-ended": {
      const pullRequest = round.pullRequest && {
        ...round.pullRequest,
        state: event.state === "merged" ? ("merged" as const) : ("closed" as const),
      };
      return set({
        state: event.state,
        closing: event.closing,
        pullRequest,
        delivery: null,
        restack: null,
        landing: null,
        reopenable: false,
      });
    }
    case "pull-request-closed":
      return set({ closing: false });
    case "pull-request-retargeted":
      return set({ pullRequest: { ...round.pullRequest!, target: event.target } });
    case "checks-seen":
      return set({ checks: event.checks });
    case "noticed":
      return void round.noticed.push(event.key);
    case "attempts-counted":
      return void (round.attempts[event.failure] = event.count);
    case "restack-begun":
      return set({ restack: { head: event.head, base: event.base, parent: event.parent } });
    case "restack-ended":
      return set({ restack: null });
    case "landing-begun":
      return set({ landing: { request: event.request, head: event.head } });
    case "landing-ended":
      return set({ landing: null });
    case "dependency-set":
      return set({ after: [...round.after.filter(({ project }) => project !== event.dependency.project), event.dependency] });
    case "dependency-dropped":
      return set({ after: round.after.filter(({ project }) => project !== event.project) });
  }
}

/** The new round is stacked on the merged one, and takes over its approval, its commits and its Pods. */
export function strand(sortie: Sortie, { from, number, branch, base }: Extract<SortieEvent, { type: "work-stranded" }>): void {
  const old = roundOf(sortie, from);
  const { title, plan, head, extraPods } = old;
  const pods = old.pods.filter(({ life }) => life === "live");
  sortie.rounds.push({
    ...newRound(number, title, branch, isOpenRound(old) ? old.state : "working"),
    plan,
    head,
    extraPods,
    base,
    parent: from,
    pods,
  });
  Object.assign(old, { pods: old.pods.filter((pod) => !pods.includes(pod)), head: base });
  for (const pending of sortie.pending) if (pending.round === from && pending.purpose !== "merge") pending.round = number;
  if (sortie.active === from || !isOpenRound(activeRound(sortie))) sortie.active = number;
}
