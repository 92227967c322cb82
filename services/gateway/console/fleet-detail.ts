import type { CallOptions } from "../../../shared/bus/calls.ts";
import { isRefusal, type Refusal } from "../../../shared/protocol/refusal.ts";
import { isEndedSortie, type Sortie } from "../../../shared/protocol/sortie.ts";
import { sortieStatus } from "../../../shared/protocol/status.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { liveSupervision } from "../../../shared/runtime/supervision.ts";
import type { Gateway } from "../gateway.ts";
import type { Board } from "./board.ts";
import type { FleetDetail, Queues } from "./shapes.ts";
import type { Spending } from "./spending.ts";

const ANSWER_MS = 2000;

/** What each instance of a service answers. One that does not is left out. */
async function askEach<T extends object>(
  instances: string[],
  ask: (options: CallOptions) => Promise<T | Refusal>,
): Promise<(T & { instance: string })[]> {
  const answers = [...new Set(instances)].map(async (instance) => {
    const answer = await ask({ instance, impatient: true, timeoutMs: ANSWER_MS }).catch(() => undefined);
    return !answer || isRefusal(answer) ? [] : [{ ...answer, instance }];
  });
  return (await Promise.all(answers)).flat();
}

function queuesOf(sorties: Sortie[], invitations: number): Queues {
  const agents = sorties
    .map(sortieStatus)
    .flatMap(({ captain, rounds }) => [captain, ...rounds.flatMap(({ pods }) => pods.map(({ state }) => state))]);
  return {
    turns: agents.filter((state) => state === "queued").length,
    merges: agents.filter((state) => state === "merging").length,
    landings: sorties.flatMap(({ rounds }) => rounds).filter(({ landing }) => landing).length,
    invitations,
  };
}

export async function fleetDetail({ bus, config, home, host }: Gateway, board: Board, spending: Spending): Promise<FleetDetail> {
  const names = Object.keys(config().projects);
  const [projects, sorties, spend, captainInstances, podInstances] = await Promise.all([
    Promise.all(names.map((name) => bus.views.get(VIEWS.project, name))),
    board.allSorties(),
    spending.recent(),
    bus.calls.instances("captain"),
    bus.calls.instances("pod"),
  ]);
  // A busy instance can miss the roll call, so those that the records name are asked as well.
  const holders = projects.flatMap((project) => project?.holder || []);
  const [holdings, rooms] = await Promise.all([
    askEach([...captainInstances, ...holders], (options) => bus.calls.call("captain", "leases", {}, options)),
    askEach([...podInstances, host], (options) => bus.calls.call("pod", "room", {}, options)),
  ]);

  return {
    hosts: [...new Set([host, ...holdings.map((each) => each.host), ...rooms.map(({ instance }) => instance)])].map((name) => ({
      name,
      captains: holdings.filter((each) => each.host === name).flatMap((each) => each.projects).length,
      room: rooms.find(({ instance }) => instance === name),
    })),
    processes: (liveSupervision(home)?.processes ?? []).map(({ process, ...record }) => ({ ...record, pid: process?.pid })),
    captains: names.map((project, index) => {
      const { epoch = 0, holder, invitations = [] } = projects[index] ?? {};
      const holding = holdings.find((each) => each.instance === holder && each.projects.includes(project));
      const open = sorties.filter((sortie) => sortie.project === project && !isEndedSortie(sortie));
      const lease = holding ? { host: holding.host, instance: holding.instance } : null;
      return { project, epoch, lease, sorties: open.length, queues: queuesOf(open, invitations.length) };
    }),
    spend,
  };
}
