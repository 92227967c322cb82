import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { LIMITS } from "../../shared/protocol/limits.ts";
import { deliver, mergePod, nextTurn, reportPod, Repository, startFleet, toFirstTurn, writeFiles } from "../harness/fleet.ts";
import { connectGuest } from "../harness/logins.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet()));

const failureIn = async (mission) => (await fleet.entry(mission, ({ kind }) => kind === "failure")).text;

async function expectRequestKept(mission, project) {
  await fleet.followUp(mission, "Try again");
  expect((await fleet.captain(mission, project).turn()).prompt).toContain("Add a health endpoint");
}

describe("bad input names its cause and loses nothing", () => {
  it("an unknown project", async () => {
    fleet.addProject("known");
    const { code, stderr } = await fleet.cli("ask", "--project", "unknown", "Add a health endpoint");
    expect(code).toBe(1);
    expect(stderr).toMatch(/no project "unknown".*known.*fleet project add/);
  });

  it("a source that is no git repository", async () => {
    const source = join(fleet.root, "plain folder");
    writeFiles(source, { "notes.txt": "no history here\n" });
    expect(await fleet.cli("project", "add", source)).toMatchObject({ code: 1, stderr: expect.stringMatching(/not? (a )?git repository/) });

    fleet.addProject("plain", { source });
    const mission = await fleet.ask("plain", "Add a health endpoint");
    const failure = await failureIn(mission);
    expect(failure).toContain(source);
    expect(failure).toMatch(/git repository/);

    fleet.addProject("plain", { source: new Repository(join(fleet.root, "mended")).path });
    await expectRequestKept(mission, "plain");
  });

  it("an empty repository", async () => {
    const repository = fleet.addProject("empty", { files: {} });
    const mission = await fleet.ask("empty", "Add a health endpoint");
    expect(await failureIn(mission)).toMatch(/empty|no commit/);

    repository.git("commit", "-q", "--allow-empty", "-m", "Start");
    repository.git("push", "-q", "origin", "main");
    await expectRequestKept(mission, "empty");
  });

  it("an agent that is missing", async () => {
    fleet.configure((config) => (config.agents.missing = { command: "no-such-agent" }));
    fleet.addProject("agentless", { agent: "missing" });
    const mission = await fleet.ask("agentless", "Add a health endpoint");
    expect(await failureIn(mission)).toMatch(/no-such-agent.*fleet\.yaml/s);

    fleet.configure((config) => (config.agents.missing = fleet.puppets.agent()));
    await expectRequestKept(mission, "agentless");
  });

  it("an agent that is not logged in", async () => {
    fleet.configure((config) => (config.agents.anonymous = fleet.puppets.agent("--logged-out")));
    fleet.addProject("logged-out", { agent: "anonymous" });
    const mission = await fleet.ask("logged-out", "Add a health endpoint");
    expect(await failureIn(mission)).toMatch(/log(ged)? in/i);
    expect((await fleet.sortie(mission, "logged-out")).problems.join()).toMatch(/log(ged)? in/i);

    fleet.configure((config) => (config.agents.anonymous = fleet.puppets.agent()));
    await expectRequestKept(mission, "logged-out");
  });

  it("a remote that rejects the push", async () => {
    const repository = fleet.addProject("guarded", { planGate: false });
    const turn = await mergePod(fleet, await toFirstTurn(fleet, "guarded"));
    const hook = join(repository.origin, "hooks/pre-receive");
    writeFiles(repository.origin, { "hooks/pre-receive": "#!/bin/sh\necho Pushes are frozen >&2\nexit 1\n" });
    chmodSync(hook, 0o755);
    expect((await turn.call("open_pull_request", { title: "Health", body: "" })).message).toContain("Pushes are frozen");

    rmSync(hook);
    const { branch, pullRequest } = await deliver(fleet, turn);
    expect(pullRequest.number).toBe(1);
    expect(repository.files(branch)).toContain("worker.txt");
  });
});

describe("limits", () => {
  it("refuses what is too long or too deep, naming the limit, and takes what is just short enough", async () => {
    fleet.addProject("long");
    const tooLong = "x".repeat(LIMITS.message + 1);
    const naming = (limit) => ({ refused: expect.any(String), message: expect.stringContaining(String(limit)) });
    expect(await fleet.cli("ask", "--project", "long", tooLong)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(String(LIMITS.message)),
    });

    const turn = await toFirstTurn(fleet, "long", "y".repeat(LIMITS.message));
    expect(turn.prompt.includes("y".repeat(LIMITS.message))).toBe(true);
    expect(await turn.call("post", { text: tooLong })).toMatchObject(naming(LIMITS.message));
    expect(await turn.call("propose_plan", { plan: "x".repeat(LIMITS.plan + 1) })).toMatchObject(naming(LIMITS.plan));
    expect(await turn.call("open_pull_request", { title: "x".repeat(LIMITS.title + 1), body: "" })).toMatchObject(naming(LIMITS.title));

    const guest = await connectGuest(fleet, "verbose");
    await guest.post("mission", turn.mission, { text: tooLong });
    await fleet.entry(turn.mission, `longer than ${LIMITS.message} characters`);
    await guest.post("mission", turn.mission, `{"text":"Deep","more":${"[".repeat(50_000)}${"]".repeat(50_000)}}`);
    await fleet.entry(turn.mission, `deeper than ${LIMITS.nesting} levels`);

    await turn.must("propose_plan", { plan: "計".repeat(LIMITS.plan) });
    await fleet.approve(await fleet.request(turn.mission, "plan"));
    await fleet.untilRound(turn.mission, "long", "working");
  });

  it("keeps the end of a command's long output", async () => {
    fleet.addProject("noisy", { planGate: false, verify: "seq 1 500000; echo the real cause; exit 1" });
    let turn = await reportPod(fleet, await toFirstTurn(fleet, "noisy"));
    await turn.must("merge_agent", { names: ["worker"] });
    turn = await nextTurn(fleet, turn, "the real cause");
    expect(turn.prompt).toContain("500000");
    expect(turn.prompt.length).toBeLessThan(2 * LIMITS.output);
  });

  it("refuses or makes safe any name that would become a path, ref, argument or subject", async () => {
    const repository = fleet.addProject("names", { planGate: false });
    let turn = await toFirstTurn(fleet, "names", "--upload-pack=x ../x a.b.> 健康チェックを追加");
    const { mission } = turn;
    expect(mission).toMatch(/^[A-Za-z0-9][\w-]*$/);

    for (const name of ["../x", "--upload-pack=x", "a.b.>", "名前"]) {
      expect(await turn.call("spawn_agent", { name, brief: "Go." })).toMatchObject({ message: expect.stringMatching(/letters/) });
      expect(await turn.call("invite_project", { project: name, request: "Go." })).toMatchObject({ refused: "unknown-project" });
      expect(await turn.call("post", { to: name, text: "Go." })).toMatchObject({ refused: "unknown-addressee" });
      expect(await turn.call("read_channel", { arbitration: name })).toHaveProperty("refused");
      for (const args of [
        ["status", "--", name],
        ["project", "add", repository.path, `--name=${name}`],
      ]) {
        expect(await fleet.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(/letters|no mission/) });
      }
    }

    turn = await mergePod(fleet, turn, "worker", { "--ünï cödé.txt": "content\n" });
    const { branch } = await deliver(fleet, turn, { title: "--upload-pack=x ../健康" });
    expect(branch).toMatch(/^fleet\/[\w/-]+$/);
    expect(repository.read("--ünï cödé.txt", branch)).toBe("content");
  });
});
