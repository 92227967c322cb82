import { Counter, Gauge, Registry } from "prom-client";
import { RequestKind } from "../../../shared/protocol/request.ts";
import { sortieStatus } from "../../../shared/protocol/status.ts";
import { sortieKey, VIEWS } from "../../../shared/protocol/views.ts";
import type { Api, Gateway } from "../gateway.ts";

type Labels = Record<string, string>;
type Samples = [Labels, number][];

/** Samples with the same labels are added up. */
function record(registry: Registry, name: string, help: string, samples: Samples): void {
  const options = { name: `fleet_${name}`, help, labelNames: Object.keys(samples[0]?.[0] ?? {}), registers: [registry] };
  const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
  if (samples.length === 0) registry.removeSingleMetric(options.name);
  for (const [labels, value] of samples) metric.inc(labels, value);
}

/** Every figure comes from stored state, so each gateway gives the same ones and none starts from zero after a restart. */
async function measure({ bus, config }: Gateway): Promise<Registry> {
  const { views } = bus;
  const [backlogs, inbox, budgets, projects] = await Promise.all([
    bus.layout.backlogs(),
    views.list(VIEWS.inbox),
    views.list(VIEWS.budget),
    Promise.all(Object.keys(config().projects).map(async (project) => ({ project, ...(await views.get(VIEWS.project, project)) }))),
  ]);
  const keys = projects.flatMap(({ project, open = [] }) => open.map((mission) => sortieKey(mission, project)));
  const sorties = (await Promise.all(keys.map((key) => views.get(VIEWS.sortie, key)))).flatMap((sortie) =>
    sortie ? sortieStatus(sortie) : [],
  );

  const agents = sorties.flatMap(({ project, captain, rounds }): Samples => {
    const pods = rounds.flatMap((round) => round.pods).filter(({ state }) => state !== "archived");
    return [
      [{ project, role: "captain", state: captain }, 1],
      ...pods.map(({ state }): Samples[0] => [{ project, role: "pod", state }, 1]),
    ];
  });
  const byProject = (count: (project: (typeof projects)[0]) => number | undefined): Samples =>
    projects.map((each) => [{ project: each.project }, count(each) ?? 0]);
  const byKind = (figure: (waits: number[]) => number): Samples =>
    RequestKind.options.map((kind) => [
      { kind },
      figure(inbox.filter((item) => item.kind === kind).map(({ openedAt }) => (Date.now() - openedAt) / 1000)),
    ]);
  const spent = (what: "turns" | "tokens" | "usd"): Samples =>
    budgets.flatMap((budget) => Object.entries(budget.spent).map(([source, usage]): Samples[0] => [{ source }, usage[what]]));

  const metrics: [string, string, Samples][] = [
    ["queue_depth", "Messages that a service has yet to handle.", backlogs.map(({ consumer, messages }) => [{ consumer }, messages])],
    ["agents", "Agents of open sorties.", agents],
    ["sorties", "Sorties that need their Captain.", byProject(({ open }) => open?.length)],
    ["invitations", "Invitations that a Captain has yet to answer.", byProject(({ invitations }) => invitations?.length)],
    ["requests_waiting", "Requests that wait on people.", byKind((waits) => waits.length)],
    ["request_longest_wait_seconds", "How long the oldest has waited.", byKind((waits) => Math.max(0, ...waits))],
    ["turns_total", "Agent turns.", spent("turns")],
    ["tokens_total", "Tokens, as the agents report them.", spent("tokens")],
    ["cost_usd_total", "Cost, as the agents report it.", spent("usd")],
    ["lease_changes_total", "Times that a Captain has taken the project's lease.", byProject(({ epoch }) => epoch)],
  ];
  const registry = new Registry();
  for (const metric of metrics) record(registry, ...metric);
  return registry;
}

export function metricRoutes(api: Api, gateway: Gateway): void {
  api.get("/metrics", async (c) => {
    const registry = await measure(gateway);
    return c.body(await registry.metrics(), 200, { "content-type": registry.contentType });
  });
}
