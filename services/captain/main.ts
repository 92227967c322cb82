import { AgentHost } from "../../shared/agent/host.ts";
import { Depot } from "../../shared/git/depot.ts";
import { runService } from "../../shared/runtime/service.ts";
import type { Station } from "./captain.ts";
import { ringAll } from "./doorbell.ts";
import { verify } from "./effects/verify.ts";
import { Remotes } from "./forge/remote.ts";
import { handlersFor } from "./handlers.ts";
import { Leases } from "./leases.ts";
import { Pauses } from "./pauses.ts";
import { reconcile } from "./reconcile.ts";
import { Roster } from "./roster.ts";

const { env } = process;

await runService("captain", env, async (runtime) => {
  const { bus, instance, log } = runtime;
  if (!env.FLEET_REDIS_URL) throw new Error("FLEET_REDIS_URL is not set. Start Fleet with `fleet up`.");
  runtime.secrets.add(decodeURIComponent(new URL(env.FLEET_REDIS_URL).password));
  const [leases, agents] = await Promise.all([Leases.connect(env.FLEET_REDIS_URL, instance, log), AgentHost.start(runtime, env)]);
  runtime.onShutdown(() => leases.close());

  const station: Station = {
    runtime,
    agents,
    remotes: new Remotes(runtime, env),
    depot: new Depot(runtime, env),
    pauses: new Pauses(bus),
    env,
    reconcile,
    verify,
  };
  const roster = new Roster(station, leases);
  runtime.onShutdown(() => roster.close());
  const handlers = handlersFor(station, roster);
  await bus.calls.serve("captain", instance, handlers);
  const stop = await bus.channels.consume("captain", async (entry) => {
    const { channel, seq } = entry;
    await ringAll(
      bus,
      entry,
      (mission) => roster.held(mission),
      (project) => handlers.ring({ project, channel, seq }, "captain"),
    );
  });
  runtime.onShutdown(stop);
  roster.start();
});
