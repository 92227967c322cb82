import { agentNames } from "../../../shared/protocol/config.ts";
import { sameName } from "../../../shared/protocol/names.ts";
import { isRefusal, refuse } from "../../../shared/protocol/refusal.ts";
import type { CAPTAIN_TOOLS } from "../../../shared/protocol/tools.ts";
import { placePod, retirePod } from "../agents/pod-turn.ts";
import type { Captain } from "../captain.ts";
import { openPullRequest } from "../effects/delivering.ts";
import { ground, placeBranch } from "../effects/grounding.ts";
import { listenToMission } from "../effects/listening.ts";
import { mergeAgents } from "../effects/merging.ts";
import { sendRequests } from "../effects/requests.ts";
import { watchSortie } from "../effects/watching.ts";
import { chooseHost } from "../hosts.ts";
import { activeRound, allPods, podOf } from "../rules/lookup.ts";
import { dismiss, maySpawn, message, nextPodId, spawn } from "../rules/pods.ts";
import { abandonRound, continueRound, proposePlan, raiseCap, startRound } from "../rules/rounds.ts";
import { finish } from "../rules/sorties.ts";
import { type Handlers, LATER } from "./shared-tools.ts";
import { overlapsOf, planOf } from "./work-graph.ts";

/** Lets Pod hosts use the time before the first spawn. Nothing depends on it. */
async function prepareCheckouts(captain: Captain, mission: string): Promise<void> {
  const { runtime } = captain.station;
  const hint = { project: captain.name, mission, commit: activeRound(captain.sortie(mission)).head! };
  await captain.bus.calls.call("pod", "prepare", hint, { instance: await chooseHost(runtime, runtime.host), impatient: true });
}

/** Retiring is never fatal: whatever fails here is retried in the background. */
export async function awaitRetirements(captain: Captain, mission: string): Promise<void> {
  const sortie = captain.ledger.open(mission);
  await Promise.allSettled((sortie ? allPods(sortie) : []).map(({ id }) => retirePod(captain, mission, id)));
}

async function describeRound(captain: Captain, mission: string): Promise<object> {
  await Promise.all([ground(captain, mission), sendRequests(captain, mission), awaitRetirements(captain, mission)]);
  const { number, state, branch, parent } = activeRound(captain.sortie(mission));
  return {
    round: number,
    state,
    branch,
    stackedOn: parent,
    next: state === "planning" ? "Call propose_plan." : "Go on with spawn_agent or message_agent.",
  };
}

type RoundTools = Pick<
  typeof CAPTAIN_TOOLS,
  | "propose_plan"
  | "spawn_agent"
  | "message_agent"
  | "dismiss_agent"
  | "merge_agent"
  | "open_pull_request"
  | "start_round"
  | "continue_round"
  | "abandon_round"
  | "finish"
  | "raise_cap"
>;

export const ROUND_HANDLERS: Handlers<RoundTools> = {
  async propose_plan({ captain, mission }, { plan: text }) {
    const plan = planOf(text);
    const notes = await overlapsOf(captain, mission, plan);
    const result = await captain.decide(mission, (draft) => proposePlan(draft, text, plan, notes));
    if (isRefusal(result)) return result;
    await sendRequests(captain, mission);
    prepareCheckouts(captain, mission).catch((err: unknown) => captain.log.debug({ err }, "could not prepare checkouts"));
    return result;
  },

  spawn_agent: ({ captain, mission }, { name, brief, agent: written }) =>
    captain.lanes.run(`spawn ${mission}`, async () => {
      const refusal = await captain.decide(mission, (draft) => maySpawn(draft, name));
      if (refusal) return refusal;
      const agents = agentNames(captain.station.runtime.config());
      const agent = written === undefined ? undefined : agents.find((each) => sameName(each, written));
      if (written !== undefined && !agent)
        return refuse("unknown-agent", `There is no agent "${written}". Leave it out, or choose from: ${agents.join(", ")}.`);
      if (activeRound(captain.sortie(mission)).head === null) await ground(captain, mission);

      const sortie = captain.sortie(mission);
      const { number, head } = activeRound(sortie);
      const pod = { id: nextPodId(sortie, name), mission, project: captain.name, name, agent, start: head! };
      const [placement] = await Promise.all([placePod(captain, pod), placeBranch(captain, mission, number)]);
      return (
        (await captain.decide(mission, (draft) => spawn(draft, { ...pod, brief, placement }))) ?? {
          status: "spawned",
          name,
          branch: placement.branch,
          next: "Its report comes as a prompt.",
        }
      );
    }),

  message_agent: async ({ captain, mission }, { name, text }) =>
    (await captain.decide(mission, (draft) => message(draft, name, text))) ?? { status: "sent", next: "Its report comes as a prompt." },

  async dismiss_agent({ captain, mission }, { name }) {
    const pod = await captain.decide(mission, (draft) => dismiss(draft, name));
    if (isRefusal(pod)) return pod;
    await awaitRetirements(captain, mission);
    return { status: "dismissed", branch: pod.branch, kept: podOf(captain.sortie(mission), pod.id)!.kept };
  },

  merge_agent: ({ captain, mission }, { names }) => mergeAgents(captain, mission, names),

  async open_pull_request({ captain, mission }, { title, body }) {
    // An arbitration that has just been opened must hold this delivery.
    await listenToMission(captain, mission);
    return openPullRequest(captain, mission, title, body);
  },

  start_round: async ({ captain, mission }, { title }) =>
    (await captain.onBranch(mission, () => captain.decide(mission, (draft) => startRound(draft, title)))) ??
    describeRound(captain, mission),

  async continue_round({ captain, mission }, { round }) {
    const refusal = await captain.onBranch(mission, async () => {
      await watchSortie(captain, mission);
      return captain.decide(mission, (draft) => continueRound(draft, round));
    });
    return refusal ?? describeRound(captain, mission);
  },

  async abandon_round({ captain, mission }, { reason }) {
    const refusal = await captain.onBranch(mission, () => captain.decide(mission, (draft) => abandonRound(draft, reason)));
    if (refusal) return refusal;
    await Promise.all([sendRequests(captain, mission), awaitRetirements(captain, mission)]);
    return { status: "abandoned", next: "Call start_round to try another way, or finish." };
  },

  finish: ({ captain, mission }, { answer }) => captain.decide(mission, (draft) => finish(draft, answer)),

  async raise_cap({ captain, mission }, { pods, reason }) {
    const refusal = await captain.decide(mission, (draft) => raiseCap(draft, pods, reason));
    await sendRequests(captain, mission);
    return refusal ?? { status: "pending", next: LATER };
  },
};
