import { z } from "zod";
import type { AuditEvent } from "../../../shared/protocol/api.ts";
import { type Request, Verdict } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Api, Gateway } from "../gateway.ts";
import { bodyOf, must, queryOf } from "../http.ts";
import { missionOf, requestOf } from "../lookup.ts";

function eventsOf({ id, kind, mission, project, revision, title, by, openedAt, decision, usedAt, lapsed }: Request): AuditEvent[] {
  const about = { request: id, kind, mission, project, revision };
  const asker = `${by.role}.${by.name}`;
  const events: AuditEvent[] = [{ at: openedAt, event: "requested", ...about, who: asker, text: title }];
  if (decision) {
    const { at, verdict, by: person, text } = decision;
    events.push({ at, event: verdict, ...about, who: `${person.name} (${person.id})`, surface: person.surface, text });
  }
  if (usedAt !== undefined) events.push({ at: usedAt, event: "used", ...about, who: asker, text: "" });
  if (lapsed) events.push({ at: lapsed.at, event: "lapsed", ...about, who: "fleet", text: lapsed.reason });
  return events;
}

export function requestRoutes(api: Api, gateway: Gateway): void {
  const { bus } = gateway;

  api.get("/inbox", async (c) => c.json((await bus.views.list(VIEWS.inbox)).sort((a, b) => a.openedAt - b.openedAt)));

  api.get("/requests/:id", async (c) => c.json(await requestOf(gateway, c.req.param("id"))));

  api.post("/requests/:id/decision", async (c) => {
    const decision = await bodyOf(c, { verdict: Verdict, text: z.string().default("") });
    const { id } = await requestOf(gateway, c.req.param("id"));
    return c.json(must(await bus.calls.call("council", "decide", { ...decision, id, person: c.var.person })));
  });

  api.get("/audit", async (c) => {
    const { mission } = queryOf(c, { mission: z.string().optional() });
    const only = mission === undefined ? undefined : (await missionOf(gateway, mission)).id;
    const requests = (await bus.views.list(VIEWS.request)).filter((request) => only === undefined || request.mission === only);
    return c.json(requests.flatMap(eventsOf).sort((a, b) => a.at - b.at));
  });
}
