import { on, once } from "node:events";
import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { causeOf } from "../../shared/protocol/refusal.ts";
import { randomId } from "../../shared/runtime/ids.ts";
import { runService } from "../../shared/runtime/service.ts";
import { tokenFile } from "../../shared/runtime/supervision.ts";
import { buildApp } from "./app.ts";
import { Catalogue } from "./catalogue.ts";
import { listen } from "./listener.ts";
import { probeStore } from "./outage.ts";

const { env } = process;

async function reloadGuests(): Promise<void> {
  if (!process.send) throw new Error("Only `fleet up` can change the logins of its NATS server.");
  const reload = randomId();
  const answers = on(process, "message") as AsyncIterable<[{ reloaded?: string; problem?: string }]>;
  process.send({ reload });
  for await (const [{ reloaded, problem }] of answers) {
    if (reloaded !== reload) continue;
    if (problem) throw new Error(`The change is saved, but NATS did not take it up: ${problem}. Restart Fleet to apply it.`);
    return;
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container can run under a uid that has no account.
    return "owner";
  }
}

await runService("gateway", env, async (runtime) => {
  const token = env.FLEET_TOKEN?.trim() || readFileSync(tokenFile(runtime.home), "utf8").trim();
  const app = buildApp({
    ...runtime,
    env,
    catalogue: new Catalogue(runtime.bus),
    token,
    owner: { id: "owner", name: userName() },
    reloadGuests,
  });
  const port = Number(env.FLEET_GATEWAY_PORT ?? runtime.config().gateway.port);
  const server = listen(app, port, env);
  await once(server, "listening").catch((error: unknown) => {
    throw new Error(`${causeOf(error)}. Free that port, or change gateway.port in fleet.yaml.`);
  });
  runtime.onShutdown(() => server.close());
  await runtime.bus.calls.serve("gateway", runtime.instance, {});
  if (!runtime.clustered) void probeStore(runtime, (message) => process.send?.(message));
});
