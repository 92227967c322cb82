import { Redis } from "ioredis";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { subjects } from "../../shared/protocol/subjects.ts";
import { connectAsCaptain, crash, environmentOf, killEverything, pidOf, reconnected } from "../harness/crashes.ts";
import { deliver, land, mergePod, nextTurn, startFleet, toApprovedPlan, toFirstTurn, WAIT_MS, waitFor } from "../harness/fleet.ts";
import { processesIn } from "../harness/processes.ts";
import { LEAD, startSlack } from "../harness/slack.ts";

let fleet, slack;

beforeAll(async () => {
  slack = await startSlack();
  fleet = await startFleet({ config: { council: [LEAD], slack: { apiUrl: slack.apiUrl } }, env: slack.env });
});

afterAll(async () => {
  await fleet.stop();
  await slack.close();
});

async function withRedis(job) {
  const redis = new Redis((await environmentOf(fleet, "captain")).FLEET_REDIS_URL);
  await job(redis).finally(() => redis.disconnect());
}

async function withNats(job) {
  const connection = await connectAsCaptain(fleet);
  return job(connection).finally(() => connection.close());
}

describe("a mission with a Pod at work and a plan waiting for approval", () => {
  let api, mission, captain, pod;
  const drafts = [];
  const agentsIn = (folder) => processesIn(folder).filter(({ command }) => /^[^\n]*node\n[^\n]*puppet-agent/.test(command));

  beforeAll(async () => {
    api = fleet.addProject("api");
    captain = await toApprovedPlan(fleet, "api");
    ({ mission } = captain);
    await captain.must("spawn_agent", { name: "worker", brief: "Write the drafts." });
    pod = await fleet.pod(mission, "api", "worker").turn();
  });

  const HARMS = {
    ...Object.fromEntries(["operator", "council", "gateway", "slack", "captain", "pod"].map((name) => [name, () => crash(fleet, name)])),
    nats: () => crash(fleet, "nats").then(() => reconnected(fleet)),
    "Redis, which comes back with old data": () => withRedis((redis) => redis.save()).then(() => crash(fleet, "redis")),
    "Redis, which comes back empty": () => withRedis((redis) => redis.flushall("SYNC")).then(() => crash(fleet, "redis")),
    "the Pod's agent": () => process.kill(agentsIn(pod.cwd)[0].pid, "SIGKILL"),
    everything: () => killEverything(fleet).then(() => fleet.up()),
  };

  it.each(Object.keys(HARMS))("goes on after kill -9 of %s", async (victim) => {
    const draft = `draft-${drafts.length}.txt`;
    drafts.push(draft);
    await pod.write({ [draft]: victim });
    await captain.must("propose_plan", { plan: `Survive the loss of ${victim}.` });
    await captain.end();
    const request = await fleet.request(mission, "plan");
    await fleet.expectNoTurn(mission, { project: "api" });

    await HARMS[victim]();

    await fleet.approve(request, `Go on, ${draft}.`);
    const before = { captain, pod };
    captain = await fleet.captain(mission, "api").turn(draft);
    if (["pod", "the Pod's agent", "everything"].includes(victim)) pod = await fleet.pod(mission, "api", "worker").turn();
    expect([captain.sessionId, pod.sessionId]).toEqual([before.captain.sessionId, before.pod.sessionId]);
    expect((await fleet.round(mission, "api")).state).toBe("working");
    expect(await pod.run("git status --porcelain")).toContain(`?? ${draft}`);
    expect(await pod.must("status")).toMatchObject({ id: mission });
    await waitFor("one process for each agent", () => agentsIn(pod.cwd).length === 1 && agentsIn(captain.cwd).length === 1);
  });

  it("then lands with all its work", async () => {
    await pod.commit({}, "Add the drafts");
    await pod.must("report", { summary: "All drafted." });
    captain = await nextTurn(fleet, captain, "All drafted.");
    await captain.must("merge_agent", { names: ["worker"] });
    await deliver(fleet, captain);
    await land(fleet, mission, "api");
    expect(api.files()).toEqual(expect.arrayContaining(drafts));
  });
});

it("briefs an agent again when it cannot resume its conversation", async () => {
  fleet.configure((config) => (config.agents.forgetful = fleet.puppets.agent("--forgetful")));
  fleet.addProject("docs", { agent: "forgetful" });
  const captain = await toApprovedPlan(fleet, "docs", { text: "Write the manual", plan: "One chapter at a time." });
  await captain.must("spawn_agent", { name: "writer", brief: "Begin with the preface." });
  const pod = await fleet.pod(captain.mission, "docs", "writer").turn();
  await pod.write({ "preface.md": "Unfinished" });
  await Promise.all([captain.crash(), pod.crash()]);

  const [newCaptain, newPod] = await Promise.all([
    fleet.captain(captain.mission, "docs").turn(),
    fleet.pod(captain.mission, "docs", "writer").turn(),
  ]);
  expect([newCaptain.earlierTurns, newPod.earlierTurns]).toEqual([0, 0]);
  expect(newCaptain.prompt).toMatch(/You are the Captain of docs.*Write the manual.*One chapter at a time/s);
  expect(newPod.prompt).toContain("Begin with the preface.");
  expect(await newPod.run("cat preface.md")).toBe("Unfinished");
});

it("rebuilds damaged views from the ledger", async () => {
  fleet.addProject("views", { planGate: false });
  const turn = await mergePod(fleet, await toFirstTurn(fleet, "views"));
  const [round, entries] = [await fleet.round(turn.mission, "views"), await fleet.log(turn.mission)];
  const damage = async (connection) => {
    await connection.jetstream().publish(subjects.view("sortie", `${turn.mission}.views`), '{"v":1,"seq":1,"state":{"rounds":');
    await connection.jetstream().publish(subjects.view("project", "views"), '{"v":1,"seq":1,"state":[]}');
  };
  await withNats(damage);
  expect(await fleet.round(turn.mission, "views")).toMatchObject({ head: round.head, pods: [{ name: "worker", state: "merged" }] });

  // Now no process has the state in memory.
  const paused = pidOf(fleet, "captain");
  await withNats((connection) => (process.kill(paused, "SIGSTOP"), damage(connection)));
  await crash(fleet, "captain");
  const resumed = await fleet.captain(turn.mission, "views").turn();
  expect(await fleet.log(turn.mission)).toEqual(entries);
  expect(await deliver(fleet, resumed)).toMatchObject({ state: "sealed", head: round.head });
});

it("leaves no process behind", async () => {
  await fleet.down();
  await expect.poll(() => processesIn(fleet.root), { timeout: WAIT_MS }).toEqual([]);
});
