import { AgentHost } from "../../shared/agent/host.ts";
import { Depot } from "../../shared/git/depot.ts";
import { Git } from "../../shared/git/run.ts";
import { runService } from "../../shared/runtime/service.ts";
import { Checkouts } from "./checkout/checkouts.ts";
import { Conversations } from "./conversations.ts";
import { Pods } from "./pods.ts";
import { Siblings } from "./siblings.ts";
import { Slots } from "./slots.ts";
import { Spares } from "./spares.ts";
import { retireStrays } from "./strays.ts";
import { PodTools } from "./tools.ts";
import { Verifier } from "./verifier.ts";

await runService("pod", process.env, async (runtime) => {
  const agents = await AgentHost.start(runtime, process.env);
  const git = new Git(runtime.home.root, process.env);
  const depot = new Depot(runtime, process.env);
  const slots = new Slots(runtime);
  const siblings = new Siblings(runtime, git, depot, slots);
  const conversations = new Conversations(agents, new PodTools(runtime, depot), siblings);
  const checkouts = new Checkouts(runtime, agents, git, depot, slots, conversations);
  const spares = new Spares(runtime, slots, checkouts, conversations, siblings);
  const verifier = new Verifier(runtime, slots, checkouts);
  const pods = new Pods(slots, { runtime, checkouts, conversations, spares, siblings });
  await checkouts.recover();
  await siblings.recover();
  if (runtime.clustered) retireStrays(runtime, slots, pods);

  await runtime.bus.calls.serve("pod", runtime.host, {
    room: async () => pods.room(),
    prepare: async (hint) => (await spares.prepare(hint), {}),
    place: (pod) => pods.place(pod),
    turn: (request) => pods.turn(request),
    interrupt: async ({ pod }) => (await pods.interrupt(pod), {}),
    retire: async ({ pod }) => ({ kept: await pods.retire(pod) }),
    verify: (request) => verifier.verify(request),
    gc: async ({ remove }) => ({ kept: await pods.gc(remove) }),
  });
});
