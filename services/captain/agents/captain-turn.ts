import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Conversation, Prompt } from "../../../shared/agent/conversation.ts";
import { exportCommit, gitDirOf } from "../../../shared/git/worktrees.ts";
import { type Entry, missionChannel } from "../../../shared/protocol/entry.ts";
import type { Sortie } from "../../../shared/protocol/sortie.ts";
import { CAPTAIN_TOOLS } from "../../../shared/protocol/tools.ts";
import { transcriptOf } from "../../../shared/protocol/turn.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import { instructionsFor } from "../../../shared/runtime/instructions.ts";
import type { Captain } from "../captain.ts";
import { conversationKey, ground, siblingsFolder } from "../effects/grounding.ts";
import { learnCopiedFiles } from "../effects/leaks.ts";
import { siblingsOf } from "../effects/neighbours.ts";
import { templateOf } from "../effects/pull-request-text.ts";
import { CAPTAIN } from "../rules/events.ts";
import { isPersonsMessage, wakes } from "../rules/hearing.ts";
import { activeRound, isOnDuty, isTurnDue } from "../rules/lookup.ts";
import { WAIVED } from "../rules/rounds.ts";
import { beginTurn, endTurn } from "../rules/turns.ts";
import { callCaptainTool } from "../tools/captain-tools.ts";
import { digestOf, REPEAT_NOTE } from "./prompts.ts";
import { CUT_SHORT, reportSpend, showActivity } from "./seats.ts";

const READING_TOOLS = ["status", "read_channel"];

const WRITING_TOOLS = ["post", "consult", "invite_project", "spawn_agent", "message_agent", "open_arbitration", "state_position"];

/** The tools that each conversation has called in its current turn. */
const called = new WeakMap<Conversation, string[]>();

async function conversationFor(captain: Captain, sortie: Sortie): Promise<Conversation> {
  const { mission } = sortie;
  const known = captain.conversations.get(mission);
  if (known) return known;
  const { git } = await captain.repository();
  await Promise.all([mkdir(siblingsFolder(sortie), { recursive: true }), learnCopiedFiles(captain)]);
  captain.signal.throwIfAborted();
  const conversation = captain.station.agents.open({
    key: conversationKey(captain, mission),
    author: { role: "captain", name: captain.name },
    mission,
    project: captain.name,
    transcript: transcriptOf.captain(captain.name),
    workplace: { directory: sortie.worktree, gitDir: gitDirOf(git), readable: [siblingsFolder(sortie)] },
    tools: CAPTAIN_TOOLS,
    call: (tool, input) => {
      called.get(conversation)?.push(tool);
      return callCaptainTool(captain, mission, tool, input);
    },
  });
  captain.conversations.set(mission, conversation);
  return conversation;
}

/** All that an agent without a memory needs: its instructions, the project, and the story so far. */
async function briefing(captain: Captain, sortie: Sortie): Promise<string[]> {
  const { runtime } = captain.station;
  const { projects, specialists } = runtime.config();
  const { verify, maxPods, description } = captain.config;
  const { git } = await captain.repository();
  const template = await templateOf(git, activeRound(sortie).base!);
  const describe = (all: Record<string, { description?: string }>): string =>
    Object.entries(all)
      .flatMap(([name, each]) => (name === captain.name ? [] : [`\n  - ${name}${each.description ? `: ${each.description}` : ""}`]))
      .join("") || " none";
  const earlier = await captain.bus.channels.list(missionChannel(sortie.mission), 0, sortie.captain.read);
  const recap = digestOf(sortie, CAPTAIN, earlier, { recap: true });
  return [
    instructionsFor(runtime, "captain"),
    `# This sortie\n- You are the Captain of ${captain.name} in mission ${sortie.mission}.${description ? ` ${description}` : ""}
- Up to ${maxPods} Pods per round. ${verify ? `Each merge must pass \`${verify}\`.` : "The project has no verify command, so have Pods run its tests."}
- Other projects:${describe(projects)}\n- Specialists:${describe(specialists)}`,
    ...(template ? [`A pull request's body must follow the repository's template:\n\n${template}`] : []),
    ...(recap
      ? ["# Earlier in this mission\nYou have already dealt with these entries. Call status for where things stand.", recap, "# Now"]
      : []),
  ];
}

function situation(captain: Captain, sortie: Sortie): string {
  const { number, state, plan, branch } = activeRound(sortie);
  const unplanned = state === "working" && (plan === null || plan.hash === WAIVED) ? " It needs no plan approval." : "";
  return `[Fleet] Mission ${sortie.mission}, ${captain.name} round ${number} (${state}) on ${branch}.${unplanned}`;
}

async function showSiblings(captain: Captain, sortie: Sortie, entries: Entry[], fresh: boolean): Promise<string[]> {
  if (!fresh && !entries.some(({ kind, project }) => kind === "delivery" && project !== captain.name)) return [];
  const { git } = await captain.repository();
  return Promise.all(
    (await siblingsOf(captain, sortie.mission)).map(async ({ project, commit }) => {
      const folder = join(siblingsFolder(sortie), project);
      await captain.station.depot.obtain(project, commit);
      await exportCommit(git.at(captain.station.runtime.home.checkout(project)), commit, folder);
      return `[Fleet] You can read what ${project} has delivered in ${folder}. Your Pods get a copy too.`;
    }),
  );
}

async function promptFor(captain: Captain, sortie: Sortie, entries: Entry[], fresh: boolean, repeated: boolean): Promise<Prompt> {
  const parts = [
    ...(fresh ? await briefing(captain, sortie) : []),
    situation(captain, sortie),
    ...(repeated ? [REPEAT_NOTE] : []),
    ...(await showSiblings(captain, sortie, entries, fresh)),
    digestOf(sortie, CAPTAIN, entries, { own: fresh }),
  ];
  const images = await Promise.all(
    entries
      .flatMap(({ attachments = [] }) => attachments)
      .map(async ({ mimeType, file }) => ({ mimeType, data: await captain.bus.files.get(file) })),
  );
  return { text: parts.join("\n\n"), images: images.flatMap(({ mimeType, data }) => (data ? [{ mimeType, data }] : [])) };
}

/** Gives the Captain's agent its next turn, if one is due. */
export function takeCaptainTurn(captain: Captain, mission: string): Promise<void> {
  return captain.lanes.run(`turn ${mission}`, async () => {
    const before = captain.ledger.open(mission);
    if (!before) return;
    // A turn that is on record and not running was an earlier Captain's.
    const orphan = before.captain.turn;
    if (orphan) await captain.decide(mission, (draft) => endTurn(draft, CAPTAIN, orphan.id, CUT_SHORT));
    if (!isTurnDue(before, CAPTAIN) || (await captain.station.pauses.holds(mission))) return;
    await ground(captain, mission);
    const conversation = await conversationFor(captain, captain.sortie(mission));

    const id = randomId();
    if (!(await captain.decide(mission, (draft) => beginTurn(draft, CAPTAIN, id)))) return;
    const sortie = captain.sortie(mission);
    const entries = await captain.bus.channels.list(missionChannel(mission), sortie.captain.read, sortie.captain.shown);
    const tools: string[] = [];
    called.set(conversation, tools);
    const outcome = isOnDuty(captain.sortie(mission), CAPTAIN)
      ? await conversation.turn({
          prompt: (fresh) => promptFor(captain, sortie, entries, fresh, before.captain.shown > before.captain.read),
          onActivity: (activity) => void showActivity(captain, mission, CAPTAIN, id, activity).catch(() => undefined),
        })
      : CUT_SHORT;
    const asked = entries.some((entry) => isPersonsMessage(entry) && wakes(sortie, CAPTAIN, entry));
    const conduct = {
      owesReply: asked && tools.every((tool) => READING_TOOLS.includes(tool)),
      handedOn: tools.some((tool) => WRITING_TOOLS.includes(tool)),
    };
    await captain.decide(mission, (draft) => endTurn(draft, CAPTAIN, id, outcome, conduct));
    await reportSpend(captain, mission);
  });
}
