import { LIMITS } from "../../../shared/protocol/limits.ts";
import { excerpt } from "../../../shared/protocol/quoting.ts";
import { headline } from "../../../shared/protocol/names.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { NewRequest } from "../../../shared/protocol/request.ts";
import { type Invitation, isEndedSortie, isOpenRound } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { openSortie } from "./sorties.ts";

const MAX_WAITING = 100;
const MAX_TRIAGE_TURNS = 2;
/** The ledger keeps this much of an invitation; the whole of it stays in the address channel. */
const EXCERPT = 2000;

export const invitationsTo = ({ project, mission }: Pick<Draft, "project" | "mission">): Invitation[] =>
  project.invitations.filter((invitation) => invitation.mission === mission);

const because = (reason: string): string => (reason ? `: ${excerpt(reason, EXCERPT)}` : ".");

/** The answer reaches each of those who asked. */
function answer(draft: Draft, askers: Invitation[], text: string, kind: "answer" | "progress" = "answer"): void {
  for (const to of new Set(askers.map(({ replyTo }) => replyTo))) {
    draft.say({ kind, to, text: `${draft.setting.name} ${text}` }, { role: "captain", name: draft.setting.name });
  }
}

const passOn = (draft: Draft, from: string, text: string, kind?: "review"): void =>
  draft.notify(`${from} asks this project, as information:\n${text}`, CAPTAIN, kind);

const isTakingPart = (draft: Draft): boolean => draft.exists && !isEndedSortie(draft.sortie);

export function receiveInvitation(draft: Draft, invitation: Invitation): void {
  if (isTakingPart(draft) && isOpenRound(draft.round)) {
    passOn(draft, invitation.from, invitation.text);
    return answer(draft, [invitation], "is already in this mission, and its Captain has your request.");
  }
  if (draft.project.invitations.length >= MAX_WAITING)
    return answer(draft, [invitation], `declines: ${MAX_WAITING} invitations are already waiting.`);
  const request = invitationsTo(draft)[0]?.request ?? null;
  draft.addToProject({ type: "invitation-received", invitation: { ...invitation, text: invitation.text.slice(0, EXCERPT), request } });
  // Only a person can ask for more after a delivery.
  if (isTakingPart(draft)) referInvitation(draft, "it has already delivered in this mission.");
}

export const noInvitation = (mission: string): Refusal =>
  refuse("no-invitation", `No invitation to the mission "${mission}" is waiting for your answer.`);

/** `texts` are the invitations in full, by seq. `cleared` says that this project's Council has approved. */
export function acceptInvitation(draft: Draft, texts: Map<number, string>, worktree: string, cleared: boolean, reason: string): void {
  const invitations = invitationsTo(draft);
  const [first] = invitations;
  if (!first) return;
  draft.addToProject({ type: "invitation-answered", mission: draft.mission });
  const unsealing = cleared && isTakingPart(draft);
  openSortie(draft, { title: first.text, askedBy: first.from, worktree, cleared });
  let room = LIMITS.message;
  for (const { from, seq, text } of invitations) {
    const full = texts.get(seq) ?? text;
    passOn(draft, from, (room -= full.length) >= 0 ? full : excerpt(text, EXCERPT / 2), unsealing ? "review" : undefined);
  }
  answer(draft, invitations, `accepts the invitation${because(reason)}`);
}

export function declineInvitation(draft: Draft, reason: string): void {
  const invitations = invitationsTo(draft);
  if (invitations.length === 0) return;
  draft.addToProject({ type: "invitation-answered", mission: draft.mission });
  answer(draft, invitations, `declines the invitation${because(reason)}`);
}

export function referInvitation(draft: Draft, reason: string): void {
  const invitations = invitationsTo(draft);
  const [first] = invitations;
  if (!first || first.request) return;
  draft.addToProject({
    type: "invitation-referred",
    mission: draft.mission,
    request: draft.setting.requestId(`invitation ${draft.setting.name} ${first.seq}`),
  });
  answer(draft, invitations, `has put the invitation to its Council${because(reason)}`, "progress");
}

/** After a triage turn that gave no answer. Nobody is left waiting on an agent that will not say. */
export function passOver(draft: Draft, failure: string | undefined): void {
  const [first] = invitationsTo(draft);
  if (!first || first.request) return;
  draft.addToProject({ type: "invitation-passed-over", mission: draft.mission });
  if (first.attempts >= MAX_TRIAGE_TURNS) referInvitation(draft, failure ?? "its Captain gave no answer.");
}

export const invitationRequest = (project: string, gated: boolean, { request, mission, seq, from, text }: Invitation): NewRequest => ({
  id: request!,
  kind: "invitation",
  mission,
  project,
  revision: `entry-${seq}`,
  title: headline(text),
  effect: gated
    ? `Approving brings ${project} into the mission; its plan then needs its own approval.`
    : `Approving lets Pods work in ${project} for this mission.`,
  body: text,
  by: { role: "captain", name: project },
  notes: [`Asked by ${from}.`],
});
