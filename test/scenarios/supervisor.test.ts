import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startFleet, waitFor } from "../harness/fleet.ts";
import { processesIn } from "../harness/processes.ts";

const EVERYTHING = ["nats", "redis", "operator", "captain", "pod", "council", "gateway"];

const supervision = (fleet) => JSON.parse(readFileSync(join(fleet.home, "run/supervisor.json"), "utf8"));

describe("the supervisor", () => {
  it("runs once per home, restarts what dies on the same ports, and leaves nothing after `down`", async () => {
    const fleet = await startFleet({ up: false });
    const both = await Promise.all([fleet.json("up", "--detach"), fleet.json("up", "--detach")]);
    expect(both.map(({ alreadyRunning }) => alreadyRunning).sort()).toEqual([false, true]);
    expect(both[0].pid).toBe(both[1].pid);
    expect(await fleet.cli("up")).toMatchObject({ code: 1, stderr: expect.stringContaining("already running") });

    const [before, { ports }] = [await fleet.pids(), supervision(fleet)];
    expect(Object.keys(before)).toEqual(EVERYTHING);
    fleet.addProject("api");
    const mission = await fleet.ask("api", "Survive this");
    const follower = fleet.spawn(["log", mission, "--follow", "--json"]);
    onTestFinished(() => follower.kill());
    await waitFor("the first entry", () => follower.output.stdout.includes("Survive this"));

    const killed = ["nats", "redis", "gateway"];
    for (const service of killed) process.kill(before[service], "SIGKILL");
    await waitFor("readiness", () =>
      fetch(`${both[0].gateway}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    const after = await fleet.pids();
    expect(EVERYTHING.filter((service) => after[service] !== before[service])).toEqual(killed);
    expect(supervision(fleet).ports).toEqual(ports);
    await fleet.followUp(mission, "And this");
    await waitFor("the follower to go on", () => follower.output.stdout.includes("And this"));
    const seqs = follower.output.stdout.match(/"seq":\d+/g);
    expect(seqs).toEqual([...new Set(seqs)]);

    expect(await fleet.json("down")).toEqual({ stopped: true });
    expect(processesIn(fleet.home)).toEqual([]);
    expect(await follower.result).toMatchObject({ code: 1, stderr: expect.stringContaining("not running") });
    expect(await fleet.json("ps")).toEqual([]);
    expect(await fleet.json("down")).toEqual({ stopped: false });
  });

  it("leaves nothing after kill -9, not even a paused server, and starts again to end on Ctrl-C", async () => {
    const fleet = await startFleet();
    const { supervisor, ports } = supervision(fleet);
    expect(processesIn(fleet.home).length).toBeGreaterThanOrEqual(EVERYTHING.length);
    process.kill((await fleet.pids()).redis, "SIGSTOP");
    process.kill(supervisor.pid, "SIGKILL");
    await waitFor("every process to end", () => processesIn(fleet.home).length === 0);

    const start = fleet.spawn(["start"]);
    await waitFor("the start", () => start.output.stdout.includes("Fleet is running"));
    expect(start.output.stdout).toMatch(/no project yet.*fleet init.*fleet demo/s);
    expect(supervision(fleet).ports).toEqual(ports);
    start.kill("SIGINT");
    expect(await start.result).toMatchObject({ code: 0, stderr: "" });
    expect(processesIn(fleet.home)).toEqual([]);
  });

  it("pauses ever longer before restarting a service that cannot start, and says why", async () => {
    const fleet = await startFleet();
    const good = readFileSync(fleet.configFile, "utf8");
    const council = () => supervision(fleet).processes.find(({ service }) => service === "council");
    writeFileSync(fleet.configFile, "polSeconds: 3\n");
    process.kill(council().process.pid, "SIGKILL");
    await waitFor("two failed starts", () => council().restarts >= 2 && council().state === "restarting");
    expect((await fleet.cli("ps")).stdout).toMatch(/council .*polSeconds: unknown key/);
    const pauses = [...fleet.serviceLogs().matchAll(/Restarting council in (\d+) ms/g)].map(([, ms]) => Number(ms));
    expect(pauses.slice(1)).toEqual(pauses.slice(0, -1).map((ms) => ms * 2));
    expect(pauses.length).toBeGreaterThanOrEqual(2);
    writeFileSync(fleet.configFile, good);
    await waitFor("the council service", () => council().state === "running");
  });

  it("fails with the cause, and leaves nothing, when a service cannot start", async () => {
    const squatter = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => squatter.close());
    await once(squatter, "listening");
    const fleet = await startFleet({ up: false, config: { gateway: { port: squatter.address().port } } });
    const { code, stderr } = await fleet.cli("up", "--detach");
    expect(code).toBe(1);
    expect(stderr).toMatch(/gateway could not start: .*address already in use.*gateway\.port/);
    expect(processesIn(fleet.home)).toEqual([]);
  });

  it("names the key and line of a mistake in fleet.yaml, and the command that installs a missing server", async () => {
    const fleet = await startFleet({ up: false });
    const missing = await fleet.spawn(["up"], { env: { PATH: fleet.root } }).result;
    expect(missing).toMatchObject({ code: 1, stderr: expect.stringMatching(/-server is not installed.*install-servers\.js/) });

    writeFileSync(fleet.configFile, "projects:\n  api:\n    source: acme/api\n    maxPod: 2\n");
    for (const command of [["up", "--detach"], ["doctor"], ["project", "add", "acme/web"]]) {
      expect(await fleet.cli(...command)).toMatchObject({ code: 1, stderr: expect.stringContaining("line 4: projects.api.maxPod") });
    }
  });
});
