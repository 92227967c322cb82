import type { Hono } from "hono";
import { setTimeout as delay } from "node:timers/promises";
import { liveSupervision } from "../../../shared/runtime/supervision.ts";
import type { Gateway } from "../gateway.ts";

const BUS_MS = 2000;

export function healthRoutes(app: Hono, { bus, home }: Gateway): void {
  app.get("/healthz", (c) => c.json({ ok: true }));

  app.get("/readyz", async (c) => {
    const connected = await Promise.race([bus.flush().then(() => true), delay(BUS_MS, false, { ref: false })]).catch(() => false);
    const away = (liveSupervision(home)?.processes ?? []).filter(({ state }) => state !== "running").map(({ service }) => service);
    const waitingFor = [...new Set([...(connected ? [] : ["nats"]), ...away])];
    return c.json({ ok: waitingFor.length === 0, waitingFor }, waitingFor.length === 0 ? 200 : 503);
  });
}
