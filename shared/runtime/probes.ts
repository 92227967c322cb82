import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { once } from "node:events";
import { collectDefaultMetrics, Registry } from "prom-client";
import { causeOf } from "../protocol/refusal.ts";
import type { ServiceName } from "../protocol/subjects.ts";

/** Serves one process's health, readiness and metrics. They say nothing of any mission, so they need no token. */
export async function serveProbes(
  service: ServiceName,
  hostname: string,
  port: number,
  waitingFor: () => Promise<string[]>,
): Promise<void> {
  const register = new Registry();
  register.setDefaultLabels({ service });
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 200 });

  const app = new Hono()
    .get("/healthz", (c) => c.json({ ok: true }))
    .get("/readyz", async (c) => {
      const missing = await waitingFor();
      return c.json({ ok: missing.length === 0, waitingFor: missing }, missing.length === 0 ? 200 : 503);
    })
    .get("/metrics", async (c) => c.body(await register.metrics(), 200, { "content-type": register.contentType }));
  try {
    await once(serve({ fetch: app.fetch, hostname, port, overrideGlobalObjects: false }), "listening");
  } catch (error) {
    throw new Error(`${causeOf(error)}. Free that port, or change FLEET_PROBE_PORT.`, { cause: error });
  }
}
