import { accepted } from "../../../shared/bus/calls.ts";
import { addresses, addressChannel, addressOf, type Entry, missionChannel } from "../../../shared/protocol/entry.ts";
import { LIMITS } from "../../../shared/protocol/limits.ts";
import { excerpt } from "../../../shared/protocol/quoting.ts";
import { FLEET, headline, sameAuthor } from "../../../shared/protocol/names.ts";
import { isEndedSortie } from "../../../shared/protocol/sortie.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Captain } from "../captain.ts";
import type { Draft } from "../rules/draft.ts";
import { hear, isPersonsMessage } from "../rules/hearing.ts";
import { acceptInvitation, declineInvitation, invitationRequest, invitationsTo, receiveInvitation } from "../rules/invitations.ts";
import { openSortie } from "../rules/sorties.ts";
import { actOnDecision, spend } from "./requests.ts";

/** Entries per decision, which keeps a decision small however busy the channel is. */
const BATCH = 200;

const nameOf = ({ label, author }: Entry): string => label ?? `${author.role} ${author.name}`;
const worktreeOf = (captain: Captain, mission: string): string => captain.station.runtime.home.worktree(captain.name, mission);

/** A mission lists a project before its sortie opens, so that every later entry rings for it. */
async function join(captain: Captain, mission: string): Promise<void> {
  accepted(await captain.bus.calls.call("operator", "join", { mission, member: { role: "captain", name: captain.name } }));
}

/** Considers the mission's new entries: all, or at least those up to `until`. */
export function listenToMission(captain: Captain, mission: string, until?: number): Promise<void> {
  return captain.lanes.run(`hear ${mission}`, async () => {
    const sortie = await captain.ledger.read(mission);
    if (!sortie || (until !== undefined && sortie.heard >= until)) return;
    const entries = await captain.bus.channels.list(
      missionChannel(mission),
      sortie.heard,
      until && Math.max(until, captain.bus.channels.consumed),
    );
    for (let from = 0; from < entries.length; from += BATCH) {
      const batch = entries.slice(from, from + BATCH);
      for (const { kind, request } of batch) if (kind === "decision" && request) await actOnDecision(captain, mission, request);
      await captain.decide(mission, (draft) => hear(draft, batch));
    }
    if (sortie.left && captain.ledger.open(mission)?.left === false) await join(captain, mission);
    if (entries.some(isPersonsMessage)) captain.chores.hurry(`${mission} `);
  });
}

/** An arbitration brings in a project that has no sortie yet. Its Pods still need its own Council's approval. */
export async function answerSummons(captain: Captain, mission: string, seq: number): Promise<void> {
  if (await captain.ledger.read(mission)) return;
  const entry = await captain.bus.channels.at(missionChannel(mission), seq);
  if (entry?.kind !== "arbitration" || !sameAuthor(entry.author, FLEET) || !addresses(entry.to, { role: "captain", name: captain.name }))
    return;
  await join(captain, mission);
  const opening = {
    title: `Arbitration ${entry.arbitration}`,
    askedBy: "an arbitration",
    worktree: worktreeOf(captain, mission),
    cleared: false,
  };
  await captain.decide(mission, (draft) => openSortie(draft, opening));
}

async function missionOf(captain: Captain, entry: Entry): Promise<string | undefined> {
  // The operator service reports an entry that names a mission which does not exist.
  if (entry.mission) return (await captain.bus.views.get(VIEWS.mission, entry.mission))?.id;
  const opening = {
    key: `address ${captain.name} ${entry.seq}`,
    title: headline(entry.text),
    askedBy: { ...entry.author, label: entry.label },
  };
  return accepted(await captain.bus.calls.call("operator", "open", opening)).mission;
}

/** Considers each new entry of the project's address channel once. */
export function listenToAddress(captain: Captain): Promise<void> {
  return captain.lanes.run("hear address", async () => {
    for (const entry of await captain.bus.channels.list(addressChannel(captain.name), captain.ledger.project.heard)) {
      const direct = entry.kind === "request" && entry.author.role === "operator";
      const mission = direct || entry.kind === "message" ? await missionOf(captain, entry) : undefined;
      const heard = (draft: Draft): void => draft.addToProject({ type: "address-heard", upTo: entry.seq });
      if (mission === undefined) {
        await captain.decide("none", heard);
        continue;
      }
      await captain.decide(mission, (draft) => {
        heard(draft);
        const { seq, text, author, project } = entry;
        if (!direct)
          return receiveInvitation(draft, {
            seq,
            mission,
            text,
            from: nameOf(entry),
            replyTo: addressOf({ ...author, project }),
            request: null,
            attempts: 0,
          });
        if (!draft.exists)
          openSortie(draft, { title: text, askedBy: nameOf(entry), worktree: worktreeOf(captain, mission), cleared: true });
      });
      if (direct) await listenToMission(captain, mission);
    }
  });
}

/** The invitations to a mission in full, by seq. */
export async function invitationTexts(captain: Captain, mission: string): Promise<Map<number, string>> {
  const invitations = invitationsTo({ project: captain.ledger.project, mission });
  const entries = await Promise.all(invitations.map(({ seq }) => captain.bus.channels.at(addressChannel(captain.name), seq)));
  return new Map(entries.filter((entry) => entry !== undefined).map(({ seq, text }) => [seq, text]));
}

export async function accept(captain: Captain, mission: string, cleared: boolean, reason: string): Promise<void> {
  const texts = await invitationTexts(captain, mission);
  await join(captain, mission);
  // What was said before the invitation is context; it must not reopen or unlock anything afterwards.
  if (await captain.ledger.read(mission).then((sortie) => sortie && isEndedSortie(sortie))) await listenToMission(captain, mission);
  await captain.decide(mission, (draft) => acceptInvitation(draft, texts, worktreeOf(captain, mission), cleared, reason));
}

/** Puts a referred invitation to the Council, and acts on its decision.  */
export function followReferral(captain: Captain, mission: string): Promise<void> {
  return captain.lanes.run(`referral ${mission}`, async () => {
    const [invitation] = invitationsTo({ project: captain.ledger.project, mission });
    if (!invitation?.request) return;
    const request = await captain.bus.views.get(VIEWS.request, invitation.request);
    if (!request) {
      const text = [...(await invitationTexts(captain, mission)).values()].join("\n\n");
      accepted(
        await captain.bus.calls.call(
          "council",
          "raise",
          invitationRequest(captain.name, captain.config.planGate, { ...invitation, text: excerpt(text, LIMITS.message) }),
        ),
      );
    } else if (request.state === "approved" && (await spend(captain, request.id, request.revision, "invitation"))) {
      await accept(captain, mission, true, request.decision!.text);
    } else if (request.state !== "open") {
      await captain.decide(mission, (draft) =>
        declineInvitation(draft, `its Council did not approve it. ${request.decision?.text ?? ""}`.trim()),
      );
    }
  });
}
