/**
 * Scenario tests use a real fleet through its commands, and play every agent's part.
 *
 *   let fleet;
 *   beforeAll(async () => (fleet = await startFleet({ config: { pollSeconds: 0.2 } })));
 *
 *   it("spawns a Pod once the plan is approved", async () => {
 *     const api = fleet.addProject("api", { files: { "a.txt": "a\n" }, verify: "test -f a.txt" });
 *     const mission = await fleet.ask("api", "Add b");
 *     let turn = await fleet.captain(mission, "api").turn();
 *     await turn.call("propose_plan", { plan: "One Pod." });
 *     await turn.end();
 *     await fleet.approve(await fleet.request(mission, "plan"));
 *     turn = await fleet.captain(mission, "api").turn();
 *     await turn.call("spawn_agent", { name: "b", brief: "Write b.txt" });
 *     const pod = await fleet.pod(mission, "api", "b").turn();
 *     await pod.commit({ "b.txt": "b\n" });
 *   });
 *
 * See test-fleet.ts for the fleet, turn.ts for what an agent can do, and steps.ts for short cuts such as `toSealed`.
 * News that arrives during a turn comes in the next one, perhaps with other news: `.turn(/pattern/)` skips to it.
 *
 * A fleet is stopped after the test that started it, or else after the file. After each test, the agents of the missions
 * that it began end their turns by themselves. After a failure, those missions' logs and the services' warnings are printed.
 */
import { afterAll, afterEach, beforeEach, inject } from "vitest";
import { TestFleet } from "./test-fleet.ts";

export * from "./repository.ts";
export * from "./steps.ts";
export * from "./wait.ts";

const fleets = new Set();
const before = new WeakMap();

const missionsOf = (fleet) => [...new Set([...fleet.asked, ...fleet.puppets.all.map(({ mission }) => mission)])];

/** `config` is merged into fleet.yaml and `env` into a clean environment. With `up: false`, the test starts it. */
export async function startFleet({ config, env, up = true } = {}) {
  const fleet = await TestFleet.create({ dist: inject("dist"), config, env });
  fleets.add(fleet);
  if (up) await fleet.up();
  return fleet;
}

async function stop(fleet) {
  fleets.delete(fleet);
  await fleet.stop();
}

beforeEach(({ task }) => void before.set(task, new Map([...fleets].map((fleet) => [fleet, missionsOf(fleet)]))));

afterEach(async ({ task }) => {
  const errors = [];
  for (const fleet of fleets) {
    const earlier = before.get(task)?.get(fleet);
    const begun = missionsOf(fleet).filter((mission) => !earlier?.includes(mission));
    errors.push(...fleet.puppets.errors.splice(0));
    if (task.result?.state === "fail" || errors.length > 0)
      console.error(await fleet.describe(begun.length ? begun : missionsOf(fleet).slice(-1)));
    // Concurrent tests cannot be told apart here, so what they leave stays until the end of the file.
    if (task.concurrent) continue;
    if (earlier) await Promise.all(begun.map((mission) => fleet.puppets.release(mission)));
    else await stop(fleet);
  }
  if (errors.length > 0) throw new AggregateError(errors, "An automatic answer failed.");
});

afterAll(() => Promise.all([...fleets].map(stop)));
