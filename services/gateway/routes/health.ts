import type { Hono } from "hono";
import { liveSupervision } from "../../../shared/runtime/supervision.ts";
import type { Gateway } from "../gateway.ts";

export function healthRoutes(app: Hono, { bus, home }: Gateway): void {
  app.get("/healthz", (c) => c.json({ ok: true }));

  app.get("/readyz", async (c) => {
    const connected = await bus.answers();
    const away = (liveSupervision(home)?.processes ?? []).filter(({ state }) => state !== "running").map(({ service }) => service);
    const waitingFor = [...new Set([...(connected ? [] : ["nats"]), ...away])];
    return c.json({ ok: waitingFor.length === 0, waitingFor }, waitingFor.length === 0 ? 200 : 503);
  });
}
