// One mission on four machines. Each test goes on from where the one before it ended.
import { existsSync } from "node:fs";
import { connect } from "nats";
import { afterAll, afterEach, beforeAll, expect, inject, it, onTestFinished } from "vitest";
import { Layout } from "../../shared/bus/layout.ts";
import { deliver, land, toApprovedPlan } from "../harness/steps.ts";
import { waitFor } from "../harness/wait.ts";
import { Cluster, SPARE } from "./cluster.ts";
import { HUB } from "./network.ts";

const PROBES = { captain: "9401", pod: "9402" };
let cluster, fleet, api, hub, alpha, beta, gamma, mission, turn;

const probe = (host, service, path) => fetch(`http://${host.address}:${PROBES[service]}/${path}`);
const run = (host, service) => host.run(service, { FLEET_PROBE_PORT: PROBES[service] });
const connectAs = (login) => connect({ servers: `${HUB}:4222`, tls: { host: HUB }, ...login });
const podNamed = async (name) => (await fleet.round(mission, "api")).pods.find((pod) => pod.name === name);

async function spawnPod(name) {
  await turn.must("spawn_agent", { name, brief: `Write ${name}.txt.` });
  return fleet.pod(mission, "api", name).turn();
}

async function report(pod) {
  await pod.commit({ [`${pod.name}.txt`]: `${pod.name}\n` });
  await pod.must("report", { summary: `Wrote ${pod.name}.txt.` });
  await pod.end();
}

async function merge(name) {
  await turn.must("merge_agent", { names: [name] });
  await fleet.untilPod(mission, "api", name, "merged");
}

/** Waits until a host's Captain has taken the project over, and says how long that took. */
async function takeOver(host, why, fault) {
  const starts = () => host.services.captain.text.split("\n").filter((line) => line.includes('"Captain started"'));
  const [before, faultAt] = [starts().length, Date.now()];
  fault();
  const { time } = JSON.parse(await waitFor(`${host.name} to take over`, () => starts()[before]));
  console.log(`Takeover after ${why}: ${time - faultAt} ms`);
}

beforeAll(async () => {
  const specialists = { security: { description: "Security.", instructions: "Look for holes." } };
  cluster = await Cluster.start({ dist: inject("dist"), tls: inject("tls"), config: { maxAgents: 1, specialists } });
  ({ fleet } = cluster);
  api = fleet.addProject("api", { verify: "test -f README.md" });
  await cluster.startServers();
  [hub, alpha, beta, gamma] = ["hub", "alpha", "beta", "gamma"].map((name) => cluster.host(name));
  const others = (host) => cluster.hosts.filter((each) => each !== host).map(({ home }) => home);
  await Promise.all([alpha.boot(2, others(alpha)), beta.boot(3, others(beta)), gamma.boot(4, [...others(gamma), api.path, api.origin])]);
  const central = ["operator", "council", "gateway"].map((service) => hub.run(service));
  await Promise.all([...central, run(alpha, "captain"), run(alpha, "pod"), run(gamma, "pod")]);
});

afterEach(async ({ task }) => {
  if (task.result?.state === "fail") console.error(cluster.describe(), await fleet.describe(mission ? [mission] : []));
});

afterAll(() => cluster?.stop());

it("refuses an unknown certificate, a wrong password, unsafe replicas and a second pod service in one home", async () => {
  const stray = cluster.host("stray");
  const unsafe = /Version:\s+2\.(9|10\.(1?\d|2[0-2]))\b/.test(cluster.servers[0].text);
  await Promise.all([
    expect(stray.run("council", { NODE_EXTRA_CA_CERTS: "" })).rejects.toThrow(/fleet: Cannot connect.*self.signed.*NODE_EXTRA_CA_CERTS/),
    expect(stray.run("operator", { FLEET_NATS_PASSWORD: "a-wrong-password" })).rejects.toThrow(/fleet: Cannot.*Authorization Violation/),
    expect(stray.run("pod").then(() => cluster.host("stray").run("pod"))).rejects.toThrow(/a FLEET_HOME of its own/),
    expect(stray.run("captain", { FLEET_NATS_REPLICAS: unsafe ? "" : "2" })).rejects.toThrow(unsafe ? /not safe with 3/ : /1, 3 or 5/),
  ]);
  await stray.stop();
});

it("makes three replicas for a server that is safe for them, and refuses them to an old server and an old release", async () => {
  const spare = await connectAs({ user: SPARE.user, pass: SPARE.password });
  onTestFinished(() => spare.close());
  const manager = await spare.jetstreamManager();
  const ensure = (version, replicas) => new Layout(manager, console).ensure({ version, cluster: "fleet" }, replicas);
  await ensure("2.10.23");
  const streams = await manager.streams.list().next();
  expect(streams.map(({ config }) => config.num_replicas)).toEqual([3, 3, 3, 3, 3, 3]);
  await expect(ensure("2.9.10", "1")).rejects.toThrow(/not safe with 3 replicas/);
  await manager.streams.update("FLEET_LEDGERS", { description: "Fleet, format 999" });
  await expect(ensure("2.10.23")).rejects.toThrow(/has format 999.*Upgrade Fleet/);
});

it("takes commands at its gateway over TLS, with the token only", async () => {
  const inbox = (env) => fleet.spawn(["inbox", "--json"], { env }).result;
  const [right, wrong, plain, token, doctor] = await Promise.all([
    inbox({}),
    inbox({ FLEET_TOKEN: "another" }),
    inbox({ FLEET_URL: `http://${HUB}:8443` }),
    fleet.cli("token", "create", "other"),
    fleet.json("doctor"),
  ]);
  expect(right).toMatchObject({ code: 0, stdout: "[]\n" });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("token") });
  expect(plain).toMatchObject({ code: 1, stderr: expect.stringContaining("https://") });
  expect(doctor).toMatchObject([{ name: "project api", ok: true }]);
  expect(token).toMatchObject({ code: 1, stderr: expect.stringContaining("fleet cluster guest") });
});

it("places Pods on both hosts, one of which has neither the repository nor its credentials", async () => {
  turn = await toApprovedPlan(fleet, "api");
  ({ mission } = turn);
  const [near, far] = [await spawnPod("near"), await spawnPod("far")];
  expect([near.cwd, far.cwd]).toEqual([expect.stringContaining(alpha.home), expect.stringContaining(gamma.home)]);
  expect(await far.run("cat README.md; git config remote.origin.url || true")).toBe("# Sample");
  await Promise.all([report(near), report(far), run(beta, "captain")]);
  await merge("near");
});

it("lets a specialist read the round on a host that has no integration worktree, for a guest too", async () => {
  const { user, password: pass, inboxPrefix } = cluster.guest;
  const guest = await connectAs({ user, pass, inboxPrefix });
  const question = JSON.stringify({ text: "Is this safe?", to: "specialist.security" });
  await guest.request(`fleet.mission.${mission}.guest.reviewer`, question, { timeout: 30_000 }).finally(() => guest.close());
  const specialist = await fleet.specialist(mission, "security").turn();
  expect(specialist.cwd).toContain(hub.home);
  expect(await specialist.run(`cat near.txt; ${/`(git diff \w+ HEAD)`/.exec(specialist.prompt)[1]} --name-only`)).toBe("near\nnear.txt");
  await specialist.end({ text: "It is safe." });
  await fleet.entry(mission, "It is safe.");
  await waitFor("its checkout to go", () => !existsSync(specialist.cwd));
});

it("places no Pod on a draining host", async () => {
  const { text } = await alpha.fleet(["drain", "--json"], /\n/);
  expect(JSON.parse(text)).toEqual({ draining: true, pods: [{ mission, project: "api", name: "near" }] });
  const pod = await spawnPod("third");
  expect(pod.cwd).toContain(gamma.home);
  await Promise.all([report(pod), alpha.fleet(["drain", "--undo"], /takes Pods again/)]);
});

it("replaces a Captain that is cut off, which steps down once the partition heals", async () => {
  const cutOff = turn;
  await Promise.all([beta.run("council"), beta.run("operator")]);
  await takeOver(beta, "a partition", () => alpha.cut());
  turn = await fleet.captain(mission, "api").turn();
  expect(turn.cwd).toContain(beta.home);
  expect(await turn.run("cat near.txt")).toBe("near");
  expect((await fleet.sortie(mission, "api")).worktree).toBe(turn.cwd);
  await merge("third");

  expect((await alpha.command(["curl", "-sS", `${alpha.address}:${PROBES.pod}/readyz`], /\}/)).text).toBe(
    '{"ok":false,"waitingFor":["nats"]}',
  );
  alpha.heal();
  await cutOff.ended;
  await waitFor("alpha to be ready", async () => (await probe(alpha, "captain", "readyz")).ok && (await probe(alpha, "pod", "readyz")).ok);
  await turn.must("message_agent", { name: "near", text: "Are you there?" });
  const near = await fleet.pod(mission, "api", "near").turn("Are you there?");
  expect(near.cwd).toContain(alpha.home);
  await near.must("report", { summary: "Still here." });
  await near.end();
});

it("keeps merged and reported work when the Captain's host and a Pod's host die", async () => {
  await takeOver(alpha, "a power cut", () => [beta, gamma].forEach((host) => host.die()));
  turn = await fleet.captain(mission, "api").turn();
  expect(turn.cwd).toContain(alpha.home);
  expect(await turn.run("cat third.txt")).toBe("third");

  await turn.must("message_agent", { name: "far", text: "Add a line." });
  const far = await fleet.pod(mission, "api", "far").turn();
  expect(await podNamed("far")).toMatchObject({ host: "alpha", worktree: far.cwd });
  expect(await far.run("cat far.txt")).toBe("far");
  await far.commit({ "far.txt": "far\nand moved\n" });
  await far.must("report", { summary: "Added it." });
  await far.end();
  await merge("far");
});

it("stops a specialist that reads the base branch, whichever operator instance runs it", async () => {
  await alpha.run("operator");
  const question = await fleet.ask(undefined, "security: in api: is the login safe?");
  const specialist = await fleet.specialist(question, "security").turn();
  expect(await specialist.run("ls")).toBe("README.md");
  await fleet.api.send("POST", `/missions/${question}/stop`);
  await fleet.entry(question, "was stopped before it answered");
});

it("lands the mission, drains its host, and has counted it all", async () => {
  await deliver(fleet, turn);
  await land(fleet, mission, "api");
  const drained = alpha.fleet(["drain", "--wait"], /\n/);
  await fleet.api.send("POST", `/missions/${mission}/archive`);
  expect((await drained).text).toContain("takes no new Pods");
  expect(JSON.parse((await alpha.fleet(["drain", "--json"], /\n/)).text).pods).toEqual([]);
  expect(api.files()).toEqual(["README.md", "far.txt", "near.txt", "third.txt"]);
  expect(api.read("far.txt")).toBe("far\nand moved");

  const headers = { authorization: `Bearer ${fleet.env.FLEET_TOKEN}` };
  const metrics = await (await fetch(`${fleet.env.FLEET_URL}/api/metrics`, { headers })).text();
  expect(Number(/^fleet_lease_changes_total\{project="api"\} (\d+)$/m.exec(metrics)[1])).toBeGreaterThanOrEqual(3);
  expect(await (await probe(alpha, "pod", "metrics")).text()).toContain('process_resident_memory_bytes{service="pod"}');
});
