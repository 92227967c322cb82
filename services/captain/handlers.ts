import type { Handlers } from "../../shared/bus/calls.ts";
import { mergeBase, patchOf } from "../../shared/git/history.ts";
import type { CallInput, CallOutput, Calls } from "../../shared/protocol/calls.ts";
import { unknownProject } from "../../shared/protocol/config.ts";
import { sameName } from "../../shared/protocol/names.ts";
import { causeOf, isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import { interruptPod } from "./agents/pod-turn.ts";
import type { Captain, Station } from "./captain.ts";
import { ring } from "./doorbell.ts";
import { vacate } from "./effects/grounding.ts";
import { listenToAddress, listenToMission } from "./effects/listening.ts";
import { sendRequests } from "./effects/requests.ts";
import { probe } from "./probe.ts";
import { lookAround } from "./reconcile.ts";
import type { Roster } from "./roster.ts";
import { CAPTAIN } from "./rules/events.ts";
import { declineInvitation } from "./rules/invitations.ts";
import { activeRound, podNamed, podOf } from "./rules/lookup.ts";
import { archive, stop } from "./rules/sorties.ts";
import { callPodTool } from "./tools/pod-tools.ts";
import { awaitRetirements } from "./tools/round-tools.ts";

const PATCH_LIMIT = 300_000;

type Method = keyof Calls["captain"];
type Input<M extends Method> = CallInput<"captain", M>;

/** Whatever was asked before a person's stop or archive must not undo it afterwards. */
async function catchUp(captain: Captain, mission: string): Promise<void> {
  await listenToAddress(captain);
  await listenToMission(captain, mission);
}

async function stopAgents(captain: Captain, { mission, by, pod }: Input<"stop">): Promise<object | Refusal> {
  await catchUp(captain, mission);
  const agents = await captain.decide(mission, (draft) => {
    if (pod === undefined) declineInvitation(draft, "the mission was stopped.");
    return stop(draft, by, pod);
  });
  if (isRefusal(agents)) return agents;
  await Promise.all(
    agents.map(async (agent) =>
      agent === CAPTAIN ? captain.conversations.get(mission)?.interrupt() : interruptPod(captain, captain.sortie(mission), agent),
    ),
  );
  return {};
}

async function archiveSortie(captain: Captain, { mission, by, leave }: Input<"archive">): Promise<object> {
  await catchUp(captain, mission);
  await captain.onBranch(mission, () =>
    captain.decide(mission, (draft) => {
      declineInvitation(draft, "the mission was archived.");
      archive(draft, by, leave);
    }),
  );
  await Promise.all([captain.conversations.get(mission)?.interrupt(), awaitRetirements(captain, mission), sendRequests(captain, mission)]);
  await vacate(captain, mission);
  return {};
}

async function diff(
  captain: Captain,
  { mission, round: number, pod: name }: Input<"diff">,
): Promise<CallOutput<"captain", "diff"> | Refusal> {
  const sortie = await captain.ledger.read(mission);
  const round = sortie && (number === undefined ? activeRound(sortie) : sortie.rounds[number - 1]);
  if (!sortie || !round) return refuse("unknown-round", `${captain.name} has no such round in ${mission}.`);
  const pod =
    name === undefined
      ? undefined
      : (podOf(sortie, name) ?? podNamed(number === undefined ? sortie : { ...sortie, rounds: [round] }, name));
  if (name !== undefined && !pod) return refuse("unknown-agent", `${captain.name} has no Pod "${name}" in ${mission}.`);
  if (round.head === null) return { patch: "", truncated: false };
  const { git } = await captain.repository();
  const head = pod ? ((await git.resolve(`refs/heads/${pod.branch}`)) ?? pod.report?.commit ?? pod.start) : round.head;
  const patch = captain.station.runtime.secrets.redact(await patchOf(git, await mergeBase(git, pod?.start ?? round.base!, head), head));
  return { patch: patch.slice(0, PATCH_LIMIT), truncated: patch.length > PATCH_LIMIT };
}

export function handlersFor(station: Station, roster: Roster): Handlers<"captain"> {
  const { runtime, remotes } = station;
  /** Hands a call to the project's Captain, wherever that is. */
  const routed = <M extends Method>(
    method: M,
    handle: (captain: Captain, input: Input<M>) => Promise<object | Refusal>,
    projectOf = (input: Input<M>) => (input as { project: string }).project,
  ) =>
    function route(input: Input<M>): Promise<CallOutput<"captain", M> | Refusal> {
      return roster.with(
        projectOf(input),
        // No append guards a refusal or a reading, and a replaced Captain would give them from old state. A ring sees to that itself.
        async (captain) => (method === "ring" || (await captain.ledger.isCurrent()) ? handle(captain, input) : route(input)),
        (instance) => runtime.bus.calls.call("captain", method, input, { instance, impatient: true }),
      ) as Promise<CallOutput<"captain", M> | Refusal>;
    };
  const unattended =
    <T>(job: (project: string) => Promise<T>) =>
    async ({ project }: { project: string }): Promise<T | Refusal> =>
      Object.hasOwn(runtime.config().projects, project)
        ? job(project).catch((error: unknown) => refuse("project-unreachable", causeOf(error)))
        : unknownProject(runtime.config(), project);

  const poke = routed("poke", async (captain, { repository }) => {
    if (!sameName((await captain.repository()).remote.repository ?? "", repository)) return {};
    for (const mission of captain.ledger.project.open) lookAround(captain, mission);
    return {};
  });
  return {
    ring: routed("ring", (captain, { channel, seq }) => ring(captain, channel, seq).then(() => ({}))),
    podTool: routed("podTool", callPodTool),
    stop: routed("stop", stopAgents),
    archive: routed("archive", archiveSortie),
    diff: routed("diff", diff),
    checkout: routed("checkout", async (captain) => {
      const { commit } = await (await captain.repository()).refresh();
      await station.depot.share(captain.name, commit);
      return { commit };
    }),
    rebuild: routed(
      "rebuild",
      (captain, { view, key }) => captain.ledger.rebuild(view === VIEWS.sortie.name ? key.split(".")[0] : undefined).then(() => ({})),
      ({ key }) => key.split(".").at(-1)!,
    ),
    async poke(input) {
      const projects = input.project ? [input.project] : await roster.busy();
      await Promise.allSettled(projects.map((project) => poke({ ...input, project })));
      return {};
    },
    leases: () => Promise.resolve({ host: runtime.host, projects: roster.held() }),
    issue: ({ repository, number }) => remotes.issue(repository, number),
    locate: unattended(async (project) => {
      const { repository, url } = await remotes.locate(project);
      return { repository, remote: url };
    }),
    probe: unattended(async (project) => probe(await remotes.locate(project), runtime.config().projects[project]!, station.env)),
  };
}
