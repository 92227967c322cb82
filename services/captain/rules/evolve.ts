import type { Project, Sortie } from "../../../shared/protocol/sortie.ts";
import type { ProjectEvent, SortieEvent } from "./events.ts";
import { evolvePod, evolveSeat, newSeat } from "./evolve-agents.ts";
import { evolveRound, newRound, strand } from "./evolve-rounds.ts";
import { podOf, roundOf } from "./lookup.ts";

// Each evolve function changes the state that it is given. Callers hand in a copy, made once per decision.

const TREES_REMEMBERED = 50;

export const NEW_PROJECT: Project = { epoch: 0, holder: "", fence: "", heard: 0, invitations: [], open: [], pullRequests: 0 };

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
