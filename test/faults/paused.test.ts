// A Captain is paused past its lease just after its last check, and woken once another process has taken over.
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { STREAMS, subjects } from "../../shared/protocol/subjects.ts";
import { connectAsCaptain, pidOf, readStream, signal, startStandby } from "../harness/crashes.ts";
import { git, mergePod, reportPod, startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { addHostedProject, toHostedPull } from "../harness/github-steps.ts";
import { startGitHub } from "../harness/github.ts";
import { buildWithTripwire } from "./build.ts";
import { Control } from "./control.ts";
import { historyOf } from "./evidence.ts";

let fleet, github, control, standby;

beforeAll(async () => {
  [github, control] = await Promise.all([startGitHub(), Control.start()]);
  const config = { pollSeconds: 0.5, github: { apiUrl: github.apiUrl } };
  fleet = await startFleet({ up: false, config, env: { ...control.env, GITHUB_TOKEN: github.token } });
  fleet.bin = join(await buildWithTripwire(inject("dist"), join(fleet.root, "build")), "fleet.cjs");
  await fleet.up();
  standby = await startStandby(fleet);
});

afterAll(async () => {
  await standby.stop();
  await fleet.stop();
  control.close();
  await github.close();
});

const pauseBefore = (effect) => control.next({ service: "captain", phase: "before", ...effect }, ({ pid }) => process.kill(pid, "SIGSTOP"));

// A test that fails would leave its process paused for the next.
afterEach(() => [pidOf(fleet, "captain"), standby.record.process?.pid].forEach((pid) => pid && signal(pid, "SIGCONT")));

describe("the old Captain", () => {
  /** Pauses the Captain's process as it is about to do `effect` for a tool. Gives its successor's turn, and the way to wake it. */
  async function overtake(turn, tool, input, effect) {
    const pausing = pauseBefore(effect);
    const outcome = turn.call(tool, input).catch((error) => ({ refused: error.message }));
    const { pid } = await pausing;
    const wake = async () => {
      process.kill(pid, "SIGCONT");
      expect(await outcome).toHaveProperty("refused");
      await turn.ended;
    };
    return { successor: await fleet.captain(turn.mission, turn.project).turn(), wake };
  }

  it("cannot append", async () => {
    fleet.addProject("ledger");
    const turn = await toFirstTurn(fleet, "ledger");
    const { successor, wake } = await overtake(turn, "propose_plan", { plan: "The old plan." }, { kind: "ledger append" });
    await successor.must("propose_plan", { plan: "The new plan." });
    await wake();
    const connection = await connectAsCaptain(fleet);
    const stored = JSON.stringify(await readStream(connection, STREAMS.ledgers).finally(() => connection.close()));
    expect(stored).toContain("The new plan.");
    expect(stored).not.toContain("The old plan.");
  });

  it("passes on a call about a Pod that only its successor knows", async () => {
    fleet.addProject("stale", { planGate: false });
    const turn = await toFirstTurn(fleet, "stale");
    const connection = await connectAsCaptain(fleet);
    onTestFinished(() => connection.close());
    const events = (await readStream(connection, STREAMS.ledgers)).flatMap((each) => (each.tokens.at(-1) === "stale" ? each.events : []));
    const { holder } = events.findLast(({ type }) => type === "epoch-begun");
    const { successor, wake } = await overtake(turn, "post", { text: "Still here." }, { kind: "ledger append" });
    await successor.must("spawn_agent", { name: "late", brief: "Write it." });
    const [{ id }] = (await fleet.round(turn.mission, "stale")).pods;

    const call = { project: "stale", mission: turn.mission, pod: id, tool: "read_channel", input: {} };
    const answer = connection.request(subjects.call("captain", holder, "podTool", "captain"), JSON.stringify(call), { timeout: 30_000 });
    await connection.flush();
    await wake();
    expect((await answer).string()).toContain("Write it.");
  });

  it("cannot move the round's branch", async () => {
    fleet.addProject("branch", { planGate: false });
    const turn = await reportPod(fleet, await toFirstTurn(fleet, "branch"), "first");
    const { successor, wake } = await overtake(turn, "merge_agent", { names: ["first"] }, { name: "update-ref" });
    await mergePod(fleet, successor, "second");
    const { branch, head } = await fleet.round(turn.mission, "branch");
    await wake();
    expect(git(join(fleet.home, "projects/branch/checkout"), "rev-parse", branch)).toBe(head);
  });

  it("cannot push", async () => {
    const repository = fleet.addProject("push", { planGate: false });
    repository.remote("config", "core.logAllRefUpdates", "always");
    const turn = await mergePod(fleet, await toFirstTurn(fleet, "push"));
    const { wake } = await overtake(turn, "open_pull_request", { title: "Add it", body: "Adds it." }, { kind: "git push" });
    const { branch } = await fleet.untilRound(turn.mission, "push", "sealed");
    // With the branch gone, the old push would be a valid creation of it. Only the fence stands in its way.
    repository.remote("update-ref", "-d", `refs/heads/${branch}`);
    const fence = repository.remote("for-each-ref", "--format=%(refname)", "refs/fleet");
    const marks = historyOf(repository.origin, fence);
    await wake();
    expect(repository.remote("for-each-ref", `refs/heads/${branch}`)).toBe("");
    expect(historyOf(repository.origin, fence)).toEqual(marks);
  });
});

// GitHub knows no epochs, so these calls do reach it.
describe("its GitHub call in flight", () => {
  /** Wakes a process, and gives the status that GitHub answers its call with. */
  async function wake({ pid }, call) {
    const earlier = github.calls(call).length;
    process.kill(pid, "SIGCONT");
    return (await waitFor("the old call", () => github.calls(call)[earlier])).status;
  }

  /** Takes a new project as far as its Captain's call to open a pull request, and pauses it there. */
  async function pauseOpening(project) {
    const { hosted } = addHostedProject(fleet, github, project);
    const turn = await mergePod(fleet, await toFirstTurn(fleet, project));
    const pausing = pauseBefore({ name: "POST /pulls" });
    turn.call("open_pull_request", { title: "Add it", body: "Adds it." }).catch(() => {});
    return { hosted, turn, paused: await pausing };
  }

  it("opens no second pull request", async () => {
    const { hosted, turn, paused } = await pauseOpening("api");
    const { pullRequest } = await fleet.untilRound(turn.mission, "api", "sealed");

    expect(await wake(paused, /^POST .*api\/pulls$/)).toBe(422);
    expect(hosted.pulls.map(({ number }) => number)).toEqual([pullRequest.number]);
  });

  it("leaves no second pull request open once the first has landed", async () => {
    const { hosted, turn, paused } = await pauseOpening("late");
    await fleet.approve(await fleet.request(turn.mission, "merge"));
    await fleet.untilRound(turn.mission, "late", "merged");

    expect(await wake(paused, /^POST .*late\/pulls$/)).toBe(201);
    await waitFor("the duplicate to be closed", () => hosted.pull(2).state === "closed");
    expect((await fleet.round(turn.mission, "late")).pullRequest.number).toBe(1);
  });

  it("lands no head but the one that was approved", async () => {
    const { repository, mission, round, pull } = await toHostedPull(fleet, github, "web");
    const pausing = pauseBefore({ name: "PUT /pulls/*/merge" });
    await fleet.approve(await fleet.request(mission, "merge"));
    const paused = await pausing;
    const pushed = repository.push({ "unreviewed.txt": "Pushed after the approval.\n" }, { branch: round.branch });
    await waitFor("a request for the new head", async () => (await fleet.inbox(mission)).some(({ revision }) => revision === pushed));

    expect(await wake(paused, /^PUT .*\/merge$/)).toBe(409);
    expect(pull.merged).toBe(false);
    expect(repository.files()).toEqual(["README.md"]);
  });
});
