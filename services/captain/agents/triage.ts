import { accepted } from "../../../shared/bus/calls.ts";
import { gitDirOf } from "../../../shared/git/worktrees.ts";
import { addressChannel } from "../../../shared/protocol/entry.ts";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import type { Invitation } from "../../../shared/protocol/sortie.ts";
import { CAPTAIN_TOOLS, TRIAGE_TOOLS } from "../../../shared/protocol/tools.ts";
import { transcriptOf, type TurnOutcome } from "../../../shared/protocol/turn.ts";
import { instructionsFor } from "../../../shared/runtime/instructions.ts";
import type { Captain } from "../captain.ts";
import { invitationsTo, passOver, referInvitation } from "../rules/invitations.ts";
import { callTriageTool } from "../tools/captain-tools.ts";
import { label } from "./prompts.ts";

const TRIAGE = "triage";
const TOOLS = { ...TRIAGE_TOOLS, status: CAPTAIN_TOOLS.status, read_channel: CAPTAIN_TOOLS.read_channel };

export const nextInvitation = (captain: Captain): Invitation | undefined =>
  captain.ledger.project.invitations.find(({ request }) => request === null);

async function ask(captain: Captain, mission: string): Promise<TurnOutcome> {
  const { runtime, agents } = captain.station;
  const repository = await captain.repository();
  await repository.refresh();
  const invitations = invitationsTo({ project: captain.ledger.project, mission }).slice(0, 20);
  const entries = await Promise.all(invitations.map(({ seq }) => captain.bus.channels.at(addressChannel(captain.name), seq)));
  const { description } = captain.config;
  const text = [
    instructionsFor(runtime, TRIAGE),
    `[Fleet] You are the Captain of ${captain.name}.${description ? ` ${description}` : ""} This project is invited to mission ${mission}. Call answer_invitation.`,
    ...entries.flatMap((entry) => (entry ? label(entry) : [])),
  ].join("\n\n");

  captain.signal.throwIfAborted();
  const conversation = agents.open({
    key: `${TRIAGE}-${captain.name}-${mission}`,
    author: { role: "captain", name: captain.name },
    mission,
    project: captain.name,
    transcript: transcriptOf.triage(captain.name),
    workplace: { directory: repository.git.directory, gitDir: gitDirOf(repository.git) },
    tools: TOOLS,
    call: (tool, input) => callTriageTool(captain, mission, tool, input),
  });
  captain.conversations.set(TRIAGE, conversation);
  try {
    return await conversation.turn({ prompt: () => ({ text }) });
  } finally {
    captain.conversations.delete(TRIAGE);
    await conversation.close({ forget: true });
  }
}

/** Puts each waiting invitation to the Captain's agent, in the default checkout. */
export async function triage(captain: Captain): Promise<void> {
  for (let next = nextInvitation(captain); next; next = nextInvitation(captain)) {
    const { mission, seq, attempts } = next;
    const outcome = await ask(captain, mission).catch(causeOf);
    if (typeof outcome === "string") {
      await captain.decide(mission, (draft) => referInvitation(draft, `its Captain cannot read the repository. ${outcome}`));
      continue;
    }
    await captain.decide(mission, (draft) => passOver(draft, outcome.failure?.message));
    accepted(
      await captain.bus.calls.call("council", "spend", {
        mission,
        source: `${TRIAGE} ${captain.name} ${seq}.${attempts}`,
        total: outcome.usage,
      }),
    );
  }
}
