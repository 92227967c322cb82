import { z } from "zod";
import { readStatus } from "../../../shared/bus/missions.ts";
import type { Overview } from "../../../shared/protocol/api.ts";
import { isCouncil } from "../../../shared/protocol/config.ts";
import { Text } from "../../../shared/protocol/entry.ts";
import type { Member } from "../../../shared/protocol/mission.ts";
import type { Person } from "../../../shared/protocol/names.ts";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { endedWithoutSortie, type MissionStatus } from "../../../shared/protocol/status.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import type { Api, Gateway } from "../gateway.ts";
import { bodyOf, Count, must, queryOf } from "../http.ts";
import { missionOf, projectAt, projectOf } from "../lookup.ts";

export function missionRoutes(api: Api, gateway: Gateway): void {
  const { bus, catalogue, config } = gateway;
  const idOf = async (written: string): Promise<string> => (await missionOf(gateway, written)).id;

  api.get("/overview", async (c) => {
    const { limit } = queryOf(c, { limit: Count.default(20) });
    const [missions, sorties, inbox] = await Promise.all([
      catalogue.changedAt(VIEWS.mission),
      catalogue.changedAt(VIEWS.sortie),
      bus.views.list(VIEWS.inbox),
    ]);
    const changedAt = new Map(missions);
    for (const [key, at] of sorties) {
      const mission = key.split(".")[0]!;
      if (at > (changedAt.get(mission) ?? Infinity)) changedAt.set(mission, at);
    }
    const unread = [...changedAt].sort(([, a], [, b]) => b - a);
    const listed: MissionStatus[] = [];
    while (listed.length < limit && unread.length > 0) {
      const batch = await Promise.all(unread.splice(0, limit).map(async ([id]) => must(await readStatus(bus, id))));
      listed.push(...batch.filter((status) => !endedWithoutSortie(status)));
    }
    return c.json({
      projects: Object.entries(config().projects).map(([name, { source, description }]) => ({ name, source, description })),
      missions: listed.slice(0, limit),
      more: listed.length + unread.length > limit,
      inbox,
    } satisfies Overview);
  });

  api.post("/missions", async (c) => {
    const { mission, standingIn, ...ask } = await bodyOf(c, {
      id: z.string().default(randomId),
      text: Text,
      project: z.string().optional(),
      mission: z.string().optional(),
      skipPlan: z.boolean().optional(),
      standingIn: z.object({ root: z.string(), origin: z.string().optional() }).optional(),
    });
    const where =
      mission === undefined ? { defaultProject: standingIn && projectAt(gateway, standingIn) } : { mission: await idOf(mission) };
    return c.json(must(await bus.calls.call("operator", "ask", { ...ask, ...where, person: c.var.person })));
  });

  api.get("/missions/:mission", async (c) => {
    const written = c.req.param("mission");
    // A whole id is the usual case, and saves the search.
    const status = await readStatus(bus, written);
    return c.json(isRefusal(status) ? must(await readStatus(bus, await idOf(written))) : status);
  });

  api.post("/missions/:mission/stop", async (c) => {
    const { pod } = await bodyOf(c, { pod: z.string().optional() });
    const mission = await idOf(c.req.param("mission"));
    must(await bus.calls.call("operator", "stop", { person: c.var.person, mission, pod }));
    return c.json({ mission, pod });
  });

  api.post("/missions/:mission/archive", async (c) => {
    const body = await bodyOf(c, { project: z.string().optional() });
    const { id: mission, projects } = await missionOf(gateway, c.req.param("mission"));
    // A project that has left fleet.yaml can still have a sortie.
    const project = body.project === undefined || projects.includes(body.project) ? body.project : projectOf(gateway, body.project);
    must(await bus.calls.call("operator", "archive", { person: c.var.person, mission, project }));
    return c.json({ mission, project });
  });

  const asMember = (person: Person): Member => ({
    role: isCouncil(config(), person) ? "council" : "member",
    name: person.id,
    label: person.name,
  });
  for (const action of ["join", "leave"] as const) {
    api.post(`/missions/:mission/${action}`, async (c) => {
      const mission = await idOf(c.req.param("mission"));
      must(await bus.calls.call("operator", action, { mission, member: asMember(c.var.person) }));
      return c.json({ mission });
    });
  }
}
