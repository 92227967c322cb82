import { AgentHost } from "../../shared/agent/host.ts";
import { Git } from "../../shared/git/run.ts";
import { runService } from "../../shared/runtime/service.ts";
import { Checkouts } from "./checkout/checkouts.ts";
import { Pods } from "./pods.ts";
import { Siblings } from "./siblings.ts";
import { Slots } from "./slots.ts";
import { Spares } from "./spares.ts";
import { Verifier } from "./verifier.ts";

await runService("pod", process.env, async (runtime) => {
  const agents = await AgentHost.start(runtime, process.env);
  const git = new Git(runtime.home.root, process.env);
  const slots = new Slots(runtime);
  const checkouts = new Checkouts(runtime, agents, git, slots);
  const spares = new Spares(runtime, slots, checkouts);
  const verifier = new Verifier(runtime, slots, checkouts);
  const pods = new Pods(slots, { runtime, agents, checkouts, spares, siblings: new Siblings(runtime, git, slots) });
  await checkouts.recover();

  await runtime.bus.calls.serve("pod", runtime.host, {
    prepare: async (hint) => (await spares.prepare(hint), {}),
    place: (pod) => pods.place(pod),
    turn: (request) => pods.turn(request),
    interrupt: async ({ pod }) => (await pods.interrupt(pod), {}),
    retire: async ({ pod }) => ({ kept: await pods.retire(pod) }),
    verify: (request) => verifier.verify(request),
    gc: async ({ remove }) => ({ kept: await pods.gc(remove) }),
  });
});
