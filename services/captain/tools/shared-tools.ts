import { readStatus } from "../../../shared/bus/missions.ts";
import { resolveAddressee } from "../../../shared/protocol/addressees.ts";
import { findProject, unknownProject } from "../../../shared/protocol/config.ts";
import { addressChannel, addressOf, arbitrationChannel, type Entry, missionChannel, type Post } from "../../../shared/protocol/entry.ts";
import type { Member } from "../../../shared/protocol/mission.ts";
import { sameName } from "../../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { SharedTools, ToolInput, Tools } from "../../../shared/protocol/tools.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import { survey } from "../effects/neighbours.ts";
import { sendRequests } from "../effects/requests.ts";
import { CAPTAIN } from "../rules/events.ts";
import { addresseeOf, addressOfAgent, seatOf } from "../rules/lookup.ts";
import { askQuestion } from "../rules/pods.ts";
import { offDuty } from "../rules/sorties.ts";
import { workGraph } from "./work-graph.ts";

const PAGE_CHARACTERS = 120_000;
const PAGE_ENTRIES = 100;

/** Who is calling. It comes from the caller's token, never from its input. */
export interface Caller {
  captain: Captain;
  mission: string;
  agent: string;
}

export type Handlers<T extends Tools> = { [Name in keyof T]: (caller: Caller, input: ToolInput<T[Name]>) => Promise<object | Refusal> };

export const LATER = "End your turn: the answer comes as a prompt.";

/** Runs a tool whose input has passed its schema. Only reading is open to an agent that is off duty. */
export async function dispatch<T extends Tools>(
  handlers: Handlers<T>,
  caller: Caller,
  tool: string,
  input: unknown,
): Promise<object | Refusal> {
  const { captain, mission, agent } = caller;
  const sortie = await captain.ledger.read(mission);
  const refusal = tool === "status" || tool === "read_channel" ? undefined : offDuty(sortie!, agent);
  return refusal ?? handlers[tool]!(caller, input as never);
}

/** A Pod that has asked its Captain or a specialist may end its turn without a report. */
async function speak({ captain, mission, agent }: Caller, post: Post): Promise<void> {
  await captain.decide(mission, (draft) => {
    const answerable = post.to === addressOfAgent(draft.sortie, CAPTAIN) || post.to?.startsWith("specialist.");
    if (agent !== CAPTAIN && answerable) draft.add({ type: "pod-asked", pod: agent });
    draft.sayAs(agent, post);
  });
}

function page(entries: Entry[], fromStart: boolean): Entry[] {
  let size = 0;
  const fitting = (fromStart ? entries : entries.toReversed())
    .slice(0, PAGE_ENTRIES)
    .filter(({ text }, index) => (size += text.length) <= PAGE_CHARACTERS || index === 0);
  return fromStart ? fitting : fitting.toReversed();
}

export const SHARED_HANDLERS: Handlers<SharedTools> = {
  async post(caller, { text, to: written }) {
    const { captain } = caller;
    let to: string | Refusal | undefined;
    if (written !== undefined) {
      const { mission, sorties } = await survey(captain, caller.mission);
      const resolve = (members: Member[]): string | Refusal =>
        resolveAddressee(written, captain.station.runtime.config(), { ...mission, members }, sorties, captain.name);
      to = resolve(mission.members);
      // An outside agent's first post can be answered before it is on record as a member.
      if (isRefusal(to)) {
        const authors = (await captain.bus.channels.list(missionChannel(mission.id))).map(({ author }) => author);
        const guest = resolve(authors.filter(({ role }) => role === "guest"));
        if (!isRefusal(guest)) to = guest;
      }
    }
    if (isRefusal(to)) return to;
    await speak(caller, { text, to });
    return { status: "posted" };
  },

  async read_channel({ captain, mission }, { after, arbitration }) {
    if (arbitration !== undefined && (await captain.bus.views.get(VIEWS.arbitration, arbitration))?.mission !== mission) {
      return refuse("unknown-arbitration", `This mission has no arbitration "${arbitration}". status lists them.`);
    }
    const all = await captain.bus.channels.list(arbitration ? arbitrationChannel(arbitration) : missionChannel(mission), after);
    const entries = page(all, after !== undefined).map(({ seq, author, kind, project, to, text }) => ({
      seq,
      author,
      kind,
      project,
      to,
      text,
    }));
    return { entries, omitted: all.length - entries.length };
  },

  async status({ captain, mission, agent }) {
    const [status, sortie] = await Promise.all([readStatus(captain.bus, mission), captain.ledger.read(mission)]);
    if (isRefusal(status)) return status;
    const you = { ...(sortie ? addresseeOf(sortie, agent) : { role: "captain", name: captain.name }), project: captain.name };
    if (agent !== CAPTAIN) return { you, ...status };
    const invitations = captain.ledger.project.invitations.map(({ mission: id, from, text }) => ({ mission: id, from, text }));
    return { you, ...status, workGraph: await workGraph(captain), invitations };
  },

  async ask_council({ captain, mission, agent }, { question }) {
    const request = await captain.decide(mission, (draft) => askQuestion(draft, agent, question));
    await sendRequests(captain, mission);
    return { status: "pending", request, next: LATER };
  },

  async invite_project(caller, { project: written, request }) {
    const { captain, mission, agent } = caller;
    const config = captain.station.runtime.config();
    const project = findProject(config, written);
    if (!project) return unknownProject(config, written);
    if (project === captain.name) return refuse("own-project", "That is your own project.");
    const sortie = captain.sortie(mission);
    const { role, name } = addresseeOf(sortie, agent);
    // A turn that is run again after a crash invites once.
    const id = digest(`${mission} ${agent} ${seatOf(sortie, agent).read} ${request}`, 32);
    await captain.bus.channels.post(addressChannel(project), { role, name }, { id, text: request, mission, project: captain.name });
    await captain.decide(mission, (draft) => {
      if (agent !== CAPTAIN) draft.add({ type: "pod-asked", pod: agent });
      draft.sayAs(agent, { kind: "progress", text: `Invited ${project}: ${request}` });
    });
    return { status: "invited", project, next: "Its answer comes as a prompt." };
  },

  async consult(caller, { specialist, question }) {
    const names = Object.keys(caller.captain.station.runtime.config().specialists);
    const name = names.find((each) => sameName(each, specialist));
    if (!name)
      return refuse(
        "unknown-specialist",
        `There is no specialist "${specialist}". ${names.length ? `There are: ${names.join(", ")}.` : "fleet.yaml declares none."}`,
      );
    await speak(caller, { text: question, to: addressOf({ role: "specialist", name }) });
    return { status: "pending", next: LATER };
  },
};
