import { serveStatic } from "@hono/node-server/serve-static";
import type { Context, Hono, MiddlewareHandler } from "hono";
import { join } from "node:path";
import { z } from "zod";
import { refuse } from "../../../shared/protocol/refusal.ts";
import type { Api, Authenticated, Gateway } from "../gateway.ts";
import { bodyOf, lines, must } from "../http.ts";
import { originOf } from "../listener.ts";
import { missionOf } from "../lookup.ts";
import { Board } from "./board.ts";
import { feed } from "./feed.ts";
import { fleetDetail } from "./fleet-detail.ts";
import { missionDetail } from "./mission-detail.ts";
import { LINK_MINUTES, Sessions } from "./sessions.ts";
import { Spending } from "./spending.ts";

/** A header and not a cookie: a browser sends a cookie to every port of 127.0.0.1, and an agent can listen on one. */
const sessionOf = (c: Context): string | undefined => c.req.header("fleet-session");

/** Lets a signed-in console through as the home's owner, and leaves every other request to `otherwise`. */
export const signedInOr =
  (gateway: Gateway, otherwise: MiddlewareHandler<Authenticated>): MiddlewareHandler<Authenticated> =>
  async (c, next) => {
    const session = sessionOf(c);
    if (session === undefined) return otherwise(c, next);
    if (!new Sessions(gateway).has(session)) return c.json(refuse("unauthenticated", "This session has ended. Run `fleet open`."), 401);
    c.set("person", { ...gateway.owner, surface: "console" });
    return next();
  };

/** Call this before `api` is mounted on `app`. */
export function consoleRoutes(app: Hono, api: Api, gateway: Gateway): void {
  const sessions = new Sessions(gateway);
  const board = new Board(gateway.bus);
  const spending = new Spending(gateway.bus);

  const files: MiddlewareHandler = (c, next) => {
    c.header("cache-control", "no-cache");
    return serveStatic({ root: join(gateway.installDir, "console") })(c, next);
  };
  app.get("/", files);
  app.get("/assets/*", files);

  api.post("/console/links", async (c) => {
    const { mission } = await bodyOf(c, { mission: z.string().optional() });
    if (sessionOf(c) !== undefined) must(refuse("not-allowed", "A session cannot start another. Run `fleet open`."));
    const page = mission === undefined ? "" : `/missions/${(await missionOf(gateway, mission)).id}`;
    return c.json({ url: `${originOf(c.req.header("host")!, gateway.env)}/#/enter/${sessions.invite()}${page}`, minutes: LINK_MINUTES });
  });

  app.post("/sessions", async (c) => {
    const session = sessions.start((await bodyOf(c, { code: z.string() })).code);
    if (session) return c.json({ session });
    return c.json(refuse("unauthenticated", `This link has been used, or is more than ${LINK_MINUTES} minutes old.`), 401);
  });

  app.delete("/sessions", (c) => (sessions.end(sessionOf(c) ?? ""), c.json({})));

  api.get("/console/feed", (c) =>
    lines(c, async function* (signal) {
      const session = sessionOf(c);
      for await (const update of feed(gateway, board, c.var.person, signal)) {
        if (session !== undefined && !sessions.has(session)) return;
        yield update;
      }
    }),
  );
  api.get("/console/missions/:mission", async (c) =>
    c.json(await missionDetail(gateway, await missionOf(gateway, c.req.param("mission")))),
  );
  api.get("/console/fleet", async (c) => c.json(await fleetDetail(gateway, board, spending)));
}
