import type { MiddlewareHandler } from "hono";
import { timingSafeEqual } from "node:crypto";
import { Person } from "../../shared/protocol/names.ts";
import { causeOf, refuse } from "../../shared/protocol/refusal.ts";
import { followConfig } from "../../shared/runtime/config-file.ts";
import { digest } from "../../shared/runtime/ids.ts";
import type { Authenticated, Gateway } from "./gateway.ts";
import { parse } from "./http.ts";
import { originOf } from "./listener.ts";

const Surface = Person.shape.surface.extract(["cli", "console", "mcp"]).default("cli");

/** Only values of one length can be compared in constant time. */
const hashOf = (token: string): Buffer => Buffer.from(digest(token, 64));

/** A web page can reach loopback from another site, or through a name that it has pointed there. */
export const sameSiteOnly =
  ({ env }: Gateway): MiddlewareHandler =>
  async (c, next) => {
    const own = originOf(c.req.header("host") ?? "", env);
    const origin = c.req.header("origin");
    const site = c.req.header("sec-fetch-site") ?? "none";
    if (!own) return c.json(refuse("foreign-host", "The gateway answers only as 127.0.0.1, localhost or the host of FLEET_URL."), 403);
    if ((origin !== undefined && origin !== own) || !["none", "same-origin"].includes(site)) {
      return c.json(refuse("cross-site", "The gateway takes no requests from other sites."), 403);
    }
    return next();
  };

export const tokenHolderOnly =
  ({ token, owner }: Gateway): MiddlewareHandler<Authenticated> =>
  async (c, next) => {
    const offered = /^Bearer (.+)$/i.exec(c.req.header("authorization") ?? "")?.[1] ?? "";
    if (!timingSafeEqual(hashOf(offered), hashOf(token))) {
      return c.json(refuse("unauthenticated", "Send the home's token, from secrets/token, as a bearer token."), 401);
    }
    c.set("person", { ...owner, surface: parse(Surface, c.req.header("fleet-surface")) });
    return next();
  };

/** Says in a header of every answer that the latest edit of fleet.yaml is wrong. */
export function warnOfWrongConfig({ home }: Gateway): MiddlewareHandler {
  let mistake: string | undefined;
  const current = followConfig(home.configFile, (error) => (mistake = causeOf(error)));
  let inForce = current();
  return (c, next) => {
    const config = current();
    if (config !== inForce) [inForce, mistake] = [config, undefined];
    if (mistake)
      c.header("fleet-warning", encodeURIComponent(`${mistake.slice(0, 1000)} Until then, the last good version stays in force.`));
    return next();
  };
}
