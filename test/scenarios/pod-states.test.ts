import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { followUp, startFleet, toFirstTurn } from "../harness/fleet.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet()));

function setting(key, value) {
  fleet.configure((config) => (config[key] = value));
  onTestFinished(() => fleet.configure((config) => delete config[key]));
}

/** A Captain's open turn in a new project, and short ways to deal with its Pods. */
async function crew(project, keys) {
  fleet.addProject(project, { planGate: false, ...keys });
  const turn = await toFirstTurn(fleet, project);
  const { mission } = turn;
  const next = (name) => fleet.pod(mission, project, name).turn();
  const ask = (name) => turn.must("spawn_agent", { name, brief: `Write ${name}.txt.` });
  return {
    turn,
    mission,
    next,
    ask,
    spawn: (name) => ask(name).then(() => next(name)),
    shows: (name, state) => fleet.untilPod(mission, project, name, state),
  };
}

/** A command that leaves a process in a session of its own, deaf to SIGTERM. Its connection to the test shows whether it lives. */
async function stubbornChild() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const script = `process.on("SIGTERM", () => {}); net.connect(${server.address().port}, "127.0.0.1")`;
  const child = { command: `setsid node -e '${script}' >/dev/null 2>&1 &`, alive: false };
  child.started = once(server, "connection").then(([socket]) => {
    child.alive = true;
    child.ended = new Promise((resolve) => socket.on("error", () => {}).on("close", resolve)).then(() => (child.alive = false));
  });
  return child;
}

describe("fleet stop", () => {
  it("ends one Pod or all, with their child processes, and a follow-up resumes them with their files", async () => {
    const { turn, mission, spawn, next, shows } = await crew("stopping");
    const pods = await Promise.all(["one", "two"].map(spawn));
    const children = await Promise.all(pods.map(stubbornChild));
    for (const [index, pod] of pods.entries()) {
      await pod.ignoreCancel();
      await pod.run(`echo half > draft.txt; ${children[index].command}`);
      await children[index].started;
    }

    await fleet.json("stop", mission, "--pod", "one");
    await Promise.all([pods[0].ended, children[0].ended, shows("one", "stopped")]);
    expect([await pods[1].run("cat draft.txt"), children[1].alive]).toEqual(["half", true]);

    await fleet.json("stop", mission);
    await Promise.all([turn.ended, pods[1].ended, children[1].ended, shows("two", "stopped")]);

    await followUp(fleet, turn, "Carry on.");
    expect(await (await next("two")).run("cat draft.txt")).toBe("half");
  });

  it("ends a setup that is running", async () => {
    const child = await stubbornChild();
    const { mission, ask, shows } = await crew("slow", { setup: `${child.command} sleep 600` });
    await ask("worker");
    await Promise.all([child.started, shows("worker", "setting-up")]);
    await fleet.json("stop", mission);
    await child.ended;
    expect(await shows("worker", "stopped")).not.toHaveProperty("problem");
  });
});

describe("a Pod's state", () => {
  it("is busy in a turn, and waiting once it has asked the Council", async () => {
    const { mission, spawn, next, shows } = await crew("asking");
    const pod = await spawn("worker");
    await shows("worker", "busy");
    await pod.must("ask_council", { question: "Which colour?" });
    await pod.end();
    await shows("worker", "waiting");
    await fleet.answer(await fleet.request(mission, "question"), "Green.");
    expect((await next("worker")).prompt).toContain("Green.");
  });

  it("is crashed after three restarts, each of which finds its files", async () => {
    const { turn, mission, spawn, next, shows } = await crew("crashing");
    let pod = await spawn("worker");
    await pod.write({ "draft.txt": "half\n" });
    for (let restart = 0; restart < 3; restart++) {
      await pod.crash();
      pod = await next("worker");
      expect(await pod.run("cat draft.txt")).toBe("half");
    }
    await pod.crash("Segmentation fault\n");
    expect((await shows("worker", "crashed")).problem).toContain("Segmentation fault");
    await fleet.expectNoTurn(mission, { project: "crashing", pod: "worker" });

    await turn.must("message_agent", { name: "worker", text: "Once more." });
    expect((await next("worker")).prompt).toContain("Once more.");
  });

  it("is out-of-quota with no restart", async () => {
    const { mission, spawn, shows } = await crew("spent");
    await (await spawn("worker")).fail("quota");
    await shows("worker", "out-of-quota");
    await fleet.entry(mission, "out of model quota");
    expect(fleet.pod(mission, "spent", "worker").prompts).toHaveLength(1);
  });

  it("is hung after silence, but not during a quiet test that lasts longer", async () => {
    const { spawn, ask, shows } = await crew("quiet");
    setting("hungSeconds", 1);
    const tester = await spawn("tester");
    await tester.startToolCall("npm test");
    await ask("silent");
    expect((await shows("silent", "hung")).problem).toContain("hungSeconds");
    expect([tester.open, (await shows("tester", "busy")).name]).toEqual([true, "tester"]);
  });

  it("is queued while the host runs as many agents as it may", async () => {
    const { mission, spawn, ask, next, shows } = await crew("crowded");
    setting("maxAgents", 1);
    const first = await spawn("first");
    await ask("second");
    await fleet.until(mission, ({ sorties }) => existsSync(join(sorties[0].rounds[0].pods[1].worktree, "README.md")));
    await shows("second", "queued");
    expect(fleet.pod(mission, "crowded", "second").prompts).toEqual([]);
    await first.end();
    expect((await next("second")).prompt).toContain("Write second.txt.");
  });
});
