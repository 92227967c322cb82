import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { refuse } from "../../shared/protocol/refusal.ts";
import { consoleRoutes, signedInOr } from "./console/routes.ts";
import type { Api, Gateway } from "./gateway.ts";
import { sameSiteOnly, tokenHolderOnly, warnOfWrongConfig } from "./guards.ts";
import { answerTo } from "./http.ts";
import { outageOf } from "./outage.ts";
import { changeRoutes } from "./routes/changes.ts";
import { channelRoutes } from "./routes/channels.ts";
import { githubRoutes } from "./routes/github.ts";
import { healthRoutes } from "./routes/health.ts";
import { homeRoutes } from "./routes/home.ts";
import { metricRoutes } from "./routes/metrics.ts";
import { missionRoutes } from "./routes/missions.ts";
import { requestRoutes } from "./routes/requests.ts";
import { tokenRoutes } from "./routes/tokens.ts";
import { workRoutes } from "./routes/work.ts";

/** The largest webhook that GitHub sends. */
const LARGEST_BODY = 25 * 1024 * 1024;
const SUBJECTS = [missionRoutes, channelRoutes, requestRoutes, workRoutes, changeRoutes, tokenRoutes, homeRoutes, metricRoutes];

const [SELF, NONE] = [["'self'"], ["'none'"]];
const POLICY = {
  defaultSrc: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  fontSrc: SELF,
  imgSrc: SELF,
  connectSrc: SELF,
  baseUri: NONE,
  formAction: NONE,
  frameAncestors: NONE,
  requireTrustedTypesFor: ["'script'"],
  trustedTypes: NONE,
};

export function buildApp(gateway: Gateway): Hono {
  const api: Api = new Hono();
  api.use(signedInOr(gateway, tokenHolderOnly(gateway)), warnOfWrongConfig(gateway));
  for (const addRoutes of SUBJECTS) addRoutes(api, gateway);

  const app = new Hono();
  app.use(secureHeaders({ contentSecurityPolicy: POLICY }));
  app.post("*", bodyLimit({ maxSize: LARGEST_BODY, onError: (c) => c.json(refuse("too-large", "This is too large. Shorten it."), 413) }));
  githubRoutes(app, gateway);
  app.use(sameSiteOnly(gateway));
  healthRoutes(app, gateway);
  consoleRoutes(app, api, gateway);
  app.route("/api", api);
  app.notFound((c) => c.json(refuse("unknown-route", `There is nothing at ${c.req.method} ${c.req.path}.`), 404));
  return app.onError(async (err, c) => {
    const [refusal, status] = answerTo(err);
    if (status === 500) gateway.log.error({ err, path: c.req.path }, "a request failed");
    const outage = status >= 500 && (await outageOf(gateway));
    return outage ? c.json(outage, 503) : c.json(gateway.secrets.redactAll(refusal), status);
  });
}
