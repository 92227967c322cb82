import { z } from "zod";
import { following } from "../../../shared/bus/following.ts";
import { readSorties } from "../../../shared/bus/missions.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import { sameName } from "../../../shared/protocol/names.ts";
import { refuse } from "../../../shared/protocol/refusal.ts";
import { transcriptOf } from "../../../shared/protocol/turn.ts";
import type { Api, Gateway } from "../gateway.ts";
import { bodyOf, Count, FOLLOWING, lines, must, queryOf } from "../http.ts";
import { missionOf, projectOf } from "../lookup.ts";

const GC_MS = 10 * 60_000;

/** What agents did: their transcripts, their patches, and checkouts that were kept. */
export function workRoutes(api: Api, gateway: Gateway): void {
  const { bus, config } = gateway;

  /** A mission's transcripts, each with the names that people may use for it. The newest Pod of a name comes first. */
  async function transcriptsOf(mission: Mission): Promise<{ id: string; names: string[] }[]> {
    const sorties = await readSorties(bus, mission);
    return [
      ...sorties.map(({ project }) => ({ id: transcriptOf.captain(project), names: [project, `captain.${project}`, "captain"] })),
      ...sorties.flatMap(({ project, rounds }) =>
        rounds.toReversed().flatMap(({ pods }) => pods.map(({ id, name }) => ({ id, names: [`${project}/${name}`, name, `pod.${name}`] }))),
      ),
      ...Object.keys(config().specialists).map((name) => ({ id: transcriptOf.specialist(name), names: [name, `specialist.${name}`] })),
      ...Object.keys(config().projects).map((project) => ({ id: transcriptOf.triage(project), names: [] })),
      { id: transcriptOf.operator, names: ["operator"] },
    ];
  }

  api.get("/missions/:mission/transcript", async (c) => {
    const { agent, after, follow } = queryOf(c, { ...FOLLOWING, agent: z.string().default("captain") });
    const mission = await missionOf(gateway, c.req.param("mission"));
    const all = await transcriptsOf(mission);
    const choices = all.flatMap(({ names }) => names.slice(0, 1)).join(", ");
    const { id } = must(
      all.find(({ id, names }) => [id, ...names].some((name) => sameName(name, agent))) ??
        refuse("unknown-agent", `No agent in this mission is called "${agent}". Choose from: ${choices}.`),
    );
    const read = (after: number): AsyncIterable<{ seq: number }> => bus.transcripts.read(mission.id, id, after);
    const watch = (ring: () => void): (() => void) => bus.transcripts.watch(mission.id, id, ring);
    return lines(c, (signal) => (follow ? following(watch, read, after, signal) : read(after)));
  });

  api.get("/missions/:mission/diff", async (c) => {
    const { project, ...which } = queryOf(c, { project: z.string().optional(), round: Count.optional(), pod: z.string().optional() });
    const mission = await missionOf(gateway, c.req.param("mission"));
    const sorties = await readSorties(bus, mission);
    const withPod = sorties.filter(({ rounds }) => rounds.some(({ pods }) => pods.some(({ name }) => sameName(name, which.pod ?? ""))));
    const projects =
      project === undefined ? (withPod.length > 0 ? withPod : sorties).map((each) => each.project) : [projectOf(gateway, project)];
    const diffOf = async (project: string): Promise<object> => ({
      project,
      ...must(await bus.calls.call("captain", "diff", { project, mission: mission.id, ...which })),
    });
    return c.json(await Promise.all(projects.map(diffOf)));
  });

  api.post("/gc", async (c) => {
    const { remove } = await bodyOf(c, { remove: z.boolean().default(false) });
    const found = await bus.calls.instances("pod");
    // When none answered in time, waiting for any is better than saying that nothing was kept.
    const instances = found.length > 0 ? found : ["any"];
    const answers = await Promise.all(instances.map((instance) => bus.calls.call("pod", "gc", { remove }, { instance, timeoutMs: GC_MS })));
    return c.json(answers.flatMap((answer) => must(answer).kept));
  });
}
