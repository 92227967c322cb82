import { isOpenRound, type Pod, type Project, type Round, type Seat, type Sortie } from "../../../shared/protocol/sortie.ts";
import { NO_USAGE, sumUsage } from "../../../shared/protocol/usage.ts";
import { CAPTAIN, DECLINED, type PodEvent, type ProjectEvent, type RoundEvent, type SeatEvent, type SortieEvent } from "./events.ts";
import { activeRound, podOf, roundOf, seatOf } from "./lookup.ts";

// Each function here changes the state that it is given. Callers hand in a copy, made once per decision.

const TREES_REMEMBERED = 50;

export const NEW_PROJECT: Project = { epoch: 0, holder: "", fence: "", heard: 0, invitations: [], open: [], pullRequests: 0 };

const newSeat = (from: number): Seat => ({
  read: from,
  wake: 0,
  shown: 0,
  turn: null,
  stopped: false,
  failure: null,
  restarts: 0,
  usage: NO_USAGE,
});

const newRound = (number: number, title: string, branch: string, state: Round["state"]): Round => ({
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

export function evolveProject(project: Project, event: ProjectEvent): void {
  const invited = (mission: string) => project.invitations.filter((invitation) => invitation.mission === mission);
  switch (event.type) {
    case "epoch-begun":
      return void Object.assign(project, { epoch: event.epoch, holder: event.holder, fence: event.fence });
    case "address-heard":
      return void (project.heard = event.upTo);
    case "invitation-received":
      return void project.invitations.push({ ...event.invitation });
    case "invitation-passed-over":
      return invited(event.mission).forEach((invitation) => invitation.attempts++);
    case "invitation-referred":
      return invited(event.mission).forEach((invitation) => (invitation.request = event.request));
    case "invitation-answered":
      return void (project.invitations = project.invitations.filter(({ mission }) => mission !== event.mission));
  }
}

function evolveSeat(sortie: Sortie, event: SeatEvent): void {
  const seat = seatOf(sortie, event.agent);
  switch (event.type) {
    case "agent-woken":
      return void (seat.wake = Math.max(seat.wake, event.seq));
    case "agent-stopped":
      return void (seat.stopped = true);
    case "agent-resumed":
      return void Object.assign(seat, { stopped: false, failure: null, restarts: 0 });
    case "turn-begun":
      if (event.agent !== CAPTAIN) Object.assign(podOf(sortie, event.agent)!, { owesReport: true, asked: false });
      // The seal lifts only for a Captain that is shown a person's words while it holds.
      else if (sortie.asked > seat.shown && !isOpenRound(activeRound(sortie))) sortie.prompted = true;
      return void Object.assign(seat, { shown: event.upTo, turn: { id: event.id, activity: "busy" } });
    case "turn-changed":
      return void (seat.turn &&= { ...seat.turn, activity: event.activity });
    case "turn-ended":
      Object.assign(seat, { turn: null, usage: sumUsage([seat.usage, event.usage]), failure: event.failure ?? null });
      if (event.end === "done") Object.assign(seat, { read: seat.shown, restarts: 0 });
      // A waiver is for the request that it came with.
      if (event.end === "done" && event.agent === CAPTAIN && sortie.asked <= seat.read) sortie.waiver = null;
      if (event.end === "restart") seat.restarts++;
  }
}

function evolvePod(pod: Pod, event: PodEvent): void {
  switch (event.type) {
    case "pod-briefed":
      return void (pod.owesReport = true);
    case "pod-asked":
      return void (pod.asked = true);
    case "pod-reported":
      return void Object.assign(pod, {
        report: event.report,
        owesReport: pod.seat.wake > pod.seat.shown,
        queued: pod.queued && event.report.commit !== pod.merged,
      });
    case "pod-queued":
    case "pod-unqueued":
      return void (pod.queued = event.type === "pod-queued");
    case "pod-merged":
      return void Object.assign(pod, { merged: event.commit, queued: false });
    case "pod-moved":
      return void Object.assign(pod, event.placement, { resumeAt: pod.report?.commit });
    case "pod-retired":
      return void Object.assign(pod, { life: "retiring", queued: false });
    case "pod-archived":
      return void Object.assign(pod, { life: "archived", kept: event.kept, seat: { ...pod.seat, turn: null } });
  }
}

function evolveRound(sortie: Sortie, event: RoundEvent, at: number): void {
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
function strand(sortie: Sortie, { from, number, branch, base }: Extract<SortieEvent, { type: "work-stranded" }>): void {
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

export function evolveSortie(state: Sortie | null, mission: string, event: SortieEvent, at: number): Sortie {
  if (event.type === "sortie-opened") {
    const { project, askedBy, worktree, cleared } = event;
    return {
      mission,
      project,
      askedBy,
      worktree,
      cleared,
      state: "active",
      left: false,
      vacating: false,
      heard: 0,
      asked: 0,
      prompted: false,
      waiver: null,
      captain: newSeat(0),
      active: 0,
      rounds: [],
      pending: [],
      requestsRaised: 0,
      arbitrations: [],
      verified: [],
      troubles: {},
      changedAt: at,
    };
  }
  const sortie = state!;
  const set = (fields: Partial<Sortie>): Sortie => Object.assign(sortie, fields);
  if (event.type !== "entries-heard") sortie.changedAt = at;
  switch (event.type) {
    case "sortie-reopened":
      return set({ state: "active", left: false, vacating: false, cleared: event.cleared });
    case "sortie-stopped":
      return set({ state: "stopped" });
    case "sortie-resumed":
      return set({ state: "active" });
    case "sortie-ended":
      return set({ state: event.state, left: event.left, vacating: true, waiver: null, troubles: {} });
    case "home-changed":
      for (const [id, worktree] of Object.entries(event.pods)) podOf(sortie, id)!.worktree = worktree;
      return set({ worktree: event.worktree });
    case "worktree-removed":
      return set({ vacating: false });
    case "entries-heard":
      return set({ heard: event.upTo });
    case "person-asked":
      return set({ asked: event.seq });
    case "waiver-set":
      return set({ waiver: event.request });
    case "round-started":
      sortie.rounds.push(newRound(event.number, event.title, event.branch, event.gated ? "planning" : "working"));
      return set({ active: event.number, prompted: false });
    case "work-stranded":
      strand(sortie, event);
      return sortie;
    case "request-drafted":
      if (event.pending.purpose === "merge") roundOf(sortie, event.pending.round).reviewed = event.pending.revision;
      return set({ pending: [...sortie.pending, { ...event.pending }], requestsRaised: sortie.requestsRaised + 1 });
    case "request-raised":
      return set({ pending: sortie.pending.map((each) => (each.id === event.id ? { ...each, draft: null } : each)) });
    case "request-withdrawn":
      return set({ pending: sortie.pending.map((each) => (each.id === event.id ? { ...each, withdrawn: event.reason } : each)) });
    case "request-closed":
      return set({ pending: sortie.pending.filter(({ id }) => id !== event.id) });
    case "arbitration-joined":
      return set({ arbitrations: [...new Set([...sortie.arbitrations, event.id])] });
    case "tree-verified":
      return set({ verified: [...sortie.verified, event.tree].slice(-TREES_REMEMBERED) });
    case "trouble-met":
      return set({ troubles: { ...sortie.troubles, [event.key]: event.message } });
    case "trouble-mended":
      return set({ troubles: Object.fromEntries(Object.entries(sortie.troubles).filter(([key]) => key !== event.key)) });
    default:
      if ("round" in event) evolveRound(sortie, event, at);
      else if ("pod" in event) evolvePod(podOf(sortie, event.pod)!, event);
      else evolveSeat(sortie, event);
      return sortie;
  }
}
