import { standingOf } from "../../../shared/bus/invitations.ts";
import { findProject, unknownProject } from "../../../shared/protocol/config.ts";
import { missionChannel } from "../../../shared/protocol/entry.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { isEndedRound } from "../../../shared/protocol/sortie.ts";
import type { CAPTAIN_TOOLS } from "../../../shared/protocol/tools.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import { accept, followReferral } from "../effects/listening.ts";
import { survey } from "../effects/neighbours.ts";
import { cycleOf, waitFor } from "../rules/dependencies.ts";
import { declineInvitation, invitationsTo, noInvitation, referInvitation } from "../rules/invitations.ts";
import { activeRound } from "../rules/lookup.ts";
import type { Handlers } from "./shared-tools.ts";

function otherProject(captain: Captain, written: string): string | Refusal {
  const config = captain.station.runtime.config();
  const project = findProject(config, written) ?? unknownProject(config, written);
  return project === captain.name ? refuse("own-project", "That is your own project.") : project;
}

type MissionTools = Pick<typeof CAPTAIN_TOOLS, "answer_invitation" | "wait_for" | "open_arbitration" | "state_position">;

export const MISSION_HANDLERS: Handlers<MissionTools> = {
  async answer_invitation({ captain }, { mission, answer, reason }) {
    const [invitation] = invitationsTo({ project: captain.ledger.project, mission });
    if (!invitation || invitation.request) return noInvitation(mission);
    if (answer === "decline") {
      await captain.decide(mission, (draft) => declineInvitation(draft, reason));
      return { status: "declined" };
    }
    // With no plan gate ahead, the invitation itself is what this project's Council must approve.
    if (answer === "accept" && captain.config.planGate) {
      await accept(captain, mission, false, reason);
      return { status: "accepted", next: "End your turn: the sortie starts with a prompt of its own." };
    }
    await captain.decide(mission, (draft) => referInvitation(draft, reason));
    await followReferral(captain, mission);
    return { status: "pending", next: "End your turn: the Council decides." };
  },

  async wait_for({ captain, mission }, { project: written, until }) {
    const project = otherProject(captain, written);
    if (isRefusal(project)) return project;
    const standing = await standingOf(captain.bus, mission, project);
    const { sorties } = await survey(captain, mission);
    const other = sorties.find((sortie) => sortie.project === project);
    if (!other && standing === "absent") return refuse("not-in-mission", `${project} is not in this mission. Call invite_project first.`);
    // A project that is invited back will work in a round that it has not started yet.
    const comingBack = other && standing === "invited" && isEndedRound(activeRound(other));
    const dependency = { project, round: comingBack ? other.rounds.length + 1 : (other?.active ?? 1), wakeWhen: until };
    const result = await captain.decide(mission, (draft) => waitFor(draft, sorties, dependency));
    if (isRefusal(result)) return result;

    // Two Captains may have begun to wait for each other at the same moment; at least one sees it now.
    const round = captain.sortie(mission).active;
    const after = await survey(captain, mission);
    const cycle = cycleOf(after.sorties, { project: captain.name, round }, dependency);
    if (cycle) await captain.decide(mission, (draft) => draft.add({ type: "dependency-dropped", round, project }));
    return cycle ?? { ...result, next: result.status === "waiting" ? `You will be prompted when it has ${until}.` : "Go on." };
  },

  async open_arbitration({ captain, mission }, { with: written, question, position, anchor }) {
    const named = written.map((each) => otherProject(captain, each));
    const refusal = named.find(isRefusal);
    if (refusal) return refusal;
    const others = [...new Set(named as string[])];
    const entries = await captain.bus.channels.list(missionChannel(mission));
    if (anchor !== undefined && !entries.some(({ seq }) => seq === anchor))
      return refuse("unknown-entry", `This mission has no entry ${anchor}.`);
    const disputed =
      entries.findLast(({ project, kind }) => others.includes(project ?? "") && kind !== "progress" && kind !== "notice") ?? entries.at(-1);
    const id = `a${digest(`${mission} ${captain.name} ${captain.sortie(mission).captain.read} ${question}`)}`;
    // Recorded first, so that a crash cannot leave this project outside an arbitration that it opened.
    await captain.decide(mission, (draft) => draft.add({ type: "arbitration-joined", id }));
    const opening = { id, mission, project: captain.name, with: others, question, position, anchor: anchor ?? disputed?.seq ?? 0 };
    const opened = await captain.bus.calls.call("council", "openArbitration", opening);
    return isRefusal(opened) ? opened : { arbitration: id, next: "End your turn: the other positions come as a prompt." };
  },

  async state_position({ captain, mission }, { arbitration: id, stance, text }) {
    if ((await captain.bus.views.get(VIEWS.arbitration, id))?.mission !== mission) {
      return refuse("unknown-arbitration", `This mission has no arbitration "${id}". status lists them.`);
    }
    const result = await captain.bus.calls.call("council", "statePosition", { id, position: { project: captain.name, stance, text } });
    return isRefusal(result) ? result : { state: result.state, outcome: result.outcome };
  },
};
