import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import {
  approvePlan,
  deliver,
  followUp,
  land,
  mergePod,
  nextTurn,
  reportPod,
  startFleet,
  toApprovedPlan,
  toFirstTurn,
  waitFor,
  writeFiles,
} from "../harness/fleet.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet()));

const task = (name) => ({ name, brief: `Write ${name}.txt.` });

describe("from a request to a sealed pull request", () => {
  it("plans, works in parallel, merges, seals and lands", async () => {
    const api = fleet.addProject("api", { files: { ".gitignore": "ready\n" }, setup: "echo prepared > ready" });
    const start = api.head();
    const mission = await fleet.ask("api", "Add a health endpoint");

    let turn = await fleet.captain(mission, "api").turn();
    expect(turn.prompt).toContain("Add a health endpoint");
    expect(await fleet.sortie(mission, "api")).toMatchObject({
      worktree: turn.cwd,
      rounds: [{ number: 1, state: "planning", head: start }],
    });
    expect(await turn.call("spawn_agent", task("route"))).toMatchObject({ refused: "plan-not-approved" });

    await turn.must("propose_plan", { plan: "One Pod does everything." });
    expect(await turn.call("spawn_agent", task("route"))).toMatchObject({ refused: "plan-not-approved" });
    await fleet.reject(await fleet.request(mission, "plan"), "Write the docs too.");
    turn = await nextTurn(fleet, turn);
    expect(turn.prompt).toContain("Write the docs too.");
    expect(await fleet.round(mission, "api")).toMatchObject({ state: "planning" });

    turn = await approvePlan(fleet, turn, "One Pod for the route, one for the docs.");
    const names = ["route", "docs"];
    for (const name of names) await turn.must("spawn_agent", task(name));
    const pods = await Promise.all(names.map((name) => fleet.pod(mission, "api", name).turn()));
    expect(new Set([turn, ...pods].map(({ cwd }) => cwd)).size).toBe(3);
    for (const pod of pods) {
      expect(pod.prompt).toContain(`Write ${pod.name}.txt.`);
      expect(await pod.run("cat ready")).toBe("prepared");
      await pod.commit({ [`${pod.name}.txt`]: "done\n" });
      await pod.must("report", { summary: `The ${pod.name} are ready.` });
      await pod.end();
    }

    turn = await nextTurn(fleet, turn);
    for (const name of names) expect(turn.prompt).toContain(`The ${name} are ready.`);
    expect(await turn.call("merge_agent", { names })).toMatchObject({ status: "merged" });
    expect(await turn.run("cat route.txt docs.txt")).toBe("done\ndone");

    const pullRequest = await turn.must("open_pull_request", { title: "Add a health endpoint", body: "With docs." });
    const round = await fleet.round(mission, "api");
    expect(round).toMatchObject({ state: "sealed", pullRequest: { number: pullRequest.number, url: pullRequest.url, state: "open" } });
    expect(api.head(round.branch)).toBe(round.head);
    expect(api.head()).toBe(start);
    await fleet.entry(mission, pullRequest.url);
    await turn.end();

    await land(fleet, mission, "api");
    expect(api.files()).toEqual([".gitignore", "docs.txt", "route.txt"]);
    expect(api.git("status", "--porcelain")).toBe("");
    expect(api.git("rev-parse", "HEAD")).toBe(start);

    const log = await fleet.json("log", mission);
    expect(log.map(({ seq }) => seq)).toEqual(log.map(({ seq }) => seq).toSorted((a, b) => a - b));
    expect(log).toContainEqual(
      expect.objectContaining({ author: { role: "pod", name: "docs" }, text: expect.stringContaining("are ready") }),
    );
    expect(await fleet.json("status", mission)).toMatchObject({ id: mission, state: "landed" });
  });

  it("takes a report only of committed work, and tells the Captain of a Pod that made none", async () => {
    fleet.addProject("reports");
    let turn = await toApprovedPlan(fleet, "reports");
    await turn.must("spawn_agent", task("quiet"));
    const pod = await fleet.pod(turn.mission, "reports", "quiet").turn();
    expect(await turn.call("merge_agent", { names: ["quiet"] })).toMatchObject({ refused: "nothing-to-merge" });
    await pod.write({ "quiet.txt": "draft\n" });
    expect(await pod.call("report", { summary: "Done." })).toMatchObject({ refused: "uncommitted-changes" });
    await pod.end({ text: "I think that is all." });

    turn = await nextTurn(fleet, turn);
    expect(turn.prompt).toMatch(/quiet.*without (a )?report/);
    expect(await turn.call("open_pull_request", { title: "Nothing", body: "" })).toMatchObject({
      refused: expect.stringMatching(/^(nothing-to-deliver|pods-unmerged)$/),
    });
  });

  it("moves the branch only when verify passes on the merged tree", async () => {
    fleet.addProject("checked", { verify: "! test -f a.txt -a -f b.txt || { echo a and b do not go together; exit 1; }" });
    let turn = await mergePod(fleet, await toApprovedPlan(fleet, "checked"), "a");
    const { mission } = turn;
    const { head } = await fleet.round(mission, "checked");

    turn = await reportPod(fleet, turn, "b");
    expect(await turn.call("merge_agent", { names: ["b"] })).toMatchObject({ status: "queued" });
    turn = await nextTurn(fleet, turn, "a and b do not go together");
    expect(await fleet.round(mission, "checked")).toMatchObject({ head });

    await turn.must("message_agent", { name: "b", text: "Call it c.txt." });
    const pod = await fleet.pod(mission, "checked", "b").turn();
    expect(pod.prompt).toContain("Call it c.txt.");
    await pod.commit({ "b.txt": null, "c.txt": "c\n" });
    await pod.must("report", { summary: "Renamed." });
    await pod.end();
    await turn.must("merge_agent", { names: ["b"] });
    await fleet.untilPod(mission, "checked", "b", "merged");
    turn = await nextTurn(fleet, turn);
    expect(await turn.run("ls")).toMatch(/a\.txt\nc\.txt/);
  });

  it("names the files of a conflict, and merges once the Pod has resolved it", async () => {
    const repository = fleet.addProject("clash");
    let turn = await toApprovedPlan(fleet, "clash");
    turn = await reportPod(fleet, turn, "left", { "same.txt": "left\n" });
    turn = await reportPod(fleet, turn, "right", { "same.txt": "right\n" });
    await turn.must("merge_agent", { names: ["left"] });
    expect(await turn.call("merge_agent", { names: ["right"] })).toMatchObject({
      refused: "conflict",
      message: expect.stringContaining("same.txt"),
    });
    expect(await turn.call("open_pull_request", { title: "Half", body: "" })).toMatchObject({ refused: "pods-unmerged" });

    const { head, branch } = await fleet.round(turn.mission, "clash");
    await turn.must("message_agent", { name: "right", text: "Keep both." });
    const pod = await fleet.pod(turn.mission, "clash", "right").turn();
    expect([head, head.slice(0, 8), branch].some((ref) => pod.prompt.includes(ref))).toBe(true);
    expect((await pod.sh(`git merge ${head}`)).output).toContain("CONFLICT");
    await pod.commit({ "same.txt": "left and right\n" });
    await pod.must("report", { summary: "Kept both." });
    await pod.end();
    await turn.must("merge_agent", { names: ["right"] });
    await deliver(fleet, turn);
    expect(repository.read("same.txt", branch)).toBe("left and right");
  });

  it("refuses delivery while a merge is queued, or a Pod has unmerged work and is not dismissed", async () => {
    const gate = join(fleet.root, "gate");
    writeFiles(gate, { README: "verify waits until there is a file called open here\n" });
    fleet.configure((config) => (config.readPaths = [gate]));
    const repository = fleet.addProject("pending", { verify: `until test -f ${gate}/open; do sleep 0.05; done` });
    let turn = await toApprovedPlan(fleet, "pending");
    const open = () => turn.call("open_pull_request", { title: "Wanted", body: "" });
    expect(await open()).toMatchObject({ refused: "nothing-to-deliver" });

    turn = await reportPod(fleet, turn, "wanted");
    await turn.must("merge_agent", { names: ["wanted"] });
    expect(await open()).toMatchObject({ refused: "merges-pending" });
    writeFiles(gate, { open: "" });
    await fleet.untilPod(turn.mission, "pending", "wanted", "merged");

    turn = await reportPod(fleet, turn, "unwanted");
    expect(await open()).toMatchObject({ refused: "pods-unmerged", message: expect.stringContaining("unwanted") });
    await turn.must("dismiss_agent", { name: "unwanted" });
    expect(await turn.call("message_agent", { name: "unwanted", text: "Hello?" })).toMatchObject({ refused: "agent-retired" });
    const { branch } = await deliver(fleet, turn);
    expect(repository.files(branch)).toEqual(["README.md", "wanted.txt"]);
  });
});

describe("the plan gate", () => {
  it("holds spawning and delivery again when the plan changes mid-round", async () => {
    fleet.addProject("replan");
    let turn = await mergePod(fleet, await toApprovedPlan(fleet, "replan"));
    await turn.must("propose_plan", { plan: "Also migrate the database." });
    const outdated = await fleet.request(turn.mission, "plan");
    expect(await turn.call("spawn_agent", task("more"))).toMatchObject({ refused: "plan-not-approved" });
    expect(await turn.call("open_pull_request", { title: "Early", body: "" })).toMatchObject({ refused: "plan-not-approved" });

    await turn.must("propose_plan", { plan: "Also drop the database." });
    await waitFor("the first request to lapse", async () => (await fleet.inbox(turn.mission)).every(({ id }) => id !== outdated.id));
    expect(await fleet.cli("approve", outdated.id)).toMatchObject({ code: 1, stderr: expect.stringMatching(/lapsed/i) });

    await fleet.approve(await fleet.request(turn.mission, "plan"));
    turn = await nextTurn(fleet, turn);
    expect(await deliver(fleet, turn)).toMatchObject({ state: "sealed" });
  });

  it("is waived by --skip-plan for one round, as that person's approval", async () => {
    fleet.addProject("small");
    const mission = await fleet.ask("small", "Fix the typo", "--skip-plan");
    let turn = await mergePod(fleet, await fleet.captain(mission, "small").turn());
    expect(await fleet.inbox(mission)).toEqual([]);
    expect(JSON.stringify(await fleet.json("audit"))).toMatch(new RegExp(`${mission}[^}]*approved|approved[^}]*${mission}`));
    await deliver(fleet, turn);

    turn = await followUp(fleet, turn, "Now rewrite everything");
    await turn.must("start_round", { title: "Rewrite" });
    expect(await turn.call("spawn_agent", task("rewrite"))).toMatchObject({ refused: "plan-not-approved" });
  });

  it("is absent with planGate: false", async () => {
    fleet.addProject("ungated", { planGate: false });
    const turn = await toFirstTurn(fleet, "ungated");
    await turn.must("spawn_agent", task("first"));
    expect((await fleet.pod(turn.mission, "ungated", "first").turn()).prompt).toContain("Write first.txt.");
    expect(await fleet.inbox(turn.mission)).toEqual([]);
  });
});

describe("the cap", () => {
  it("counts this round's Pods only, and the Council can raise it", async () => {
    fleet.addProject("capped", { maxPods: 1 });
    let turn = await mergePod(fleet, await toApprovedPlan(fleet, "capped"), "first");
    const { mission } = turn;
    expect(await turn.call("spawn_agent", task("second"))).toMatchObject({ refused: "cap-reached" });

    await turn.must("raise_cap", { pods: 1, reason: "The docs need one." });
    expect(await turn.call("spawn_agent", task("second"))).toMatchObject({ refused: "cap-reached" });
    await fleet.approve(await waitFor("the request for more Pods", async () => (await fleet.inbox(mission))[0]));
    turn = await mergePod(fleet, await nextTurn(fleet, turn), "second");
    expect(await turn.call("spawn_agent", task("third"))).toMatchObject({ refused: "cap-reached" });
    await deliver(fleet, turn);

    turn = await followUp(fleet, turn, "Add metrics");
    await turn.must("start_round", { title: "Metrics" });
    turn = await approvePlan(fleet, turn);
    await turn.must("spawn_agent", task("third"));
    expect(await turn.call("spawn_agent", task("fourth"))).toMatchObject({ refused: "cap-reached" });
  });
});
