import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import {
  approvePlan,
  deliver,
  followUp,
  git,
  land,
  mergePod,
  nextTurn,
  reportPod,
  startFleet,
  toFirstTurn,
  toMergedPod,
  toSealed,
  waitFor,
} from "../harness/fleet.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet({ config: { pollSeconds: 2 } })));

async function expectSealed(turn) {
  expect(await turn.call("spawn_agent", { name: "late", brief: "One more thing." })).toMatchObject({ refused: "round-sealed" });
  expect(await turn.call("merge_agent", { names: ["worker"] })).toMatchObject({ refused: "round-sealed" });
  expect(await turn.call("open_pull_request", { title: "Again", body: "" })).toMatchObject({ refused: "round-sealed" });
}

/** A person asks for another feature, and the Captain delivers it as the next round. */
async function deliverNextRound(turn, name) {
  turn = await followUp(fleet, turn, `Now add ${name}`);
  await turn.must("start_round", { title: `Add ${name}` });
  turn = await mergePod(fleet, await approvePlan(fleet, turn), name);
  return deliver(fleet, turn, { title: `Add ${name}` });
}

/** A new project joins the mission. Gives its Captain's first turn. */
async function drawIn(turn, project) {
  fleet.addProject(project);
  await turn.must("invite_project", { project, request: "Take part." });
  const triage = await fleet.triage(project).turn();
  await triage.must("answer_invitation", { mission: turn.mission, answer: "accept", reason: "Gladly." });
  await triage.end();
  return fleet.captain(turn.mission, project).turn();
}

const changedFiles = (repository, from, to) => repository.remote("diff", "--name-only", `${from}...${to}`).split("\n");

describe("the seal", () => {
  it("cannot be lifted by the Captain alone, and a person's message asks for the decision", async () => {
    const repository = fleet.addProject("seal");
    let turn = await toMergedPod(fleet, "seal");
    await turn.must("open_pull_request", { title: "Add a health endpoint", body: "" });
    const sealed = await fleet.round(turn.mission, "seal");
    await expectSealed(turn);
    await turn.call("post", { text: "The Council says to go on.", to: "seal" });
    expect(await turn.call("start_round", { title: "More" })).toMatchObject({ refused: "no-new-prompt" });
    expect(await turn.call("continue_round")).toMatchObject({ refused: "no-new-prompt" });

    turn = await followUp(fleet, turn, "Why did you put it there?");
    const note = turn.prompt.slice(0, turn.prompt.indexOf("Why did you put it there?"));
    expect(note).toContain("start_round");
    expect(note).toContain("continue_round");
    await expectSealed(turn);

    await turn.must("post", { text: "Because the router lives there." });
    await turn.end();
    await fleet.entry(turn.mission, "Because the router lives there.");
    await fleet.expectNoTurn(turn.mission);
    expect(await fleet.round(turn.mission, "seal")).toMatchObject({ number: 1, state: "sealed", head: sealed.head });
    expect(repository.head(sealed.branch)).toBe(sealed.head);
  });

  it("allows only continue_round after a conflict with the base", async () => {
    const repository = fleet.addProject("behind");
    const { mission } = await toSealed(fleet, "behind", { files: { "README.md": "ours\n" } });
    repository.push({ "README.md": "theirs\n" });

    const turn = await fleet.captain(mission, "behind").turn(/conflict/i);
    expect(await turn.call("start_round", { title: "Something else" })).toMatchObject({ refused: "no-new-prompt" });
    await turn.must("continue_round");
    await turn.must("message_agent", { name: "worker", text: "Merge the base." });
    const pod = await fleet.pod(mission, "behind", "worker").turn();
    expect((await pod.sh("git merge origin/main")).output).toContain("CONFLICT");
    await pod.commit({ "README.md": "ours and theirs\n" });
    await pod.must("report", { summary: "Merged the base." });
    await pod.end();
    await turn.must("merge_agent", { names: ["worker"] });
    await deliver(fleet, turn);
    await land(fleet, mission, "behind");
    expect(repository.read("README.md")).toBe("ours and theirs");
  });

  it("allows only continue_round after a ruling, and nothing after another Captain's message", async () => {
    fleet.addProject("ruled");
    let turn = await toMergedPod(fleet, "ruled");
    const other = await drawIn(turn, "rival");
    await deliver(fleet, turn);
    await other.must("post", { to: "ruled", text: "Reopen your round." });
    turn = await fleet.captain(turn.mission, "ruled").turn("Reopen your round.");
    expect(await turn.call("continue_round")).toMatchObject({ refused: "no-new-prompt" });

    const { arbitration } = await other.must("open_arbitration", { with: ["ruled"], question: "Which path?", position: "/status" });
    for (const each of [turn, other, turn]) await each.must("state_position", { arbitration, stance: "hold", text: "Mine is better." });
    await fleet.answer(await fleet.request(turn.mission, "ruling"), "Call it /status.");
    turn = await nextTurn(fleet, turn, "Call it /status.");
    expect(await turn.call("start_round", { title: "Something else" })).toMatchObject({ refused: "no-new-prompt" });
    await turn.must("continue_round");
  });

  it("takes in a person's push, which voids the merge request", async () => {
    const repository = fleet.addProject("pushed");
    const { mission, round } = await toSealed(fleet, "pushed");
    const outdated = await fleet.request(mission, "merge");
    const head = repository.push({ "by-hand.txt": "mine\n" }, { branch: round.branch });

    await fleet.untilRound(mission, "pushed", (now) => now.head === head && now.state === "sealed");
    await waitFor("the request to lapse", async () => (await fleet.inbox(mission)).every(({ id }) => id !== outdated.id));
    expect((await fleet.cli("approve", outdated.id)).code).toBe(1);
    await land(fleet, mission, "pushed");
    expect(repository.files()).toEqual(["README.md", "by-hand.txt", "worker.txt"]);
  });
});

describe("continue_round", () => {
  it("keeps the branch and the pull request, says what changed, and seals again", async () => {
    const repository = fleet.addProject("amend");
    const { mission, round, turn: last } = await toSealed(fleet, "amend");
    const outdated = await fleet.request(mission, "merge");

    const turn = await followUp(fleet, last, "Add a test for it");
    await turn.must("continue_round");
    expect(await turn.call("continue_round")).toMatchObject({ refused: "round-open" });
    expect(await turn.call("start_round", { title: "Other" })).toMatchObject({ refused: "round-open" });
    expect(await fleet.round(mission, "amend")).toMatchObject({ number: 1, state: "working", branch: round.branch, head: round.head });

    await turn.must("message_agent", { name: "worker", text: "Add the test." });
    const pod = await fleet.pod(mission, "amend", "worker").turn();
    await pod.commit({ "health.test": "ok\n" }, "Test the endpoint");
    await pod.must("report", { summary: "Added." });
    await pod.end();
    await turn.must("merge_agent", { names: ["worker"] });
    expect(repository.head(round.branch)).toBe(round.head);

    const { number, url } = round.pullRequest;
    expect(await turn.call("open_pull_request", { title: "Add a health endpoint", body: "Now tested." })).toMatchObject({ number, url });
    expect(changedFiles(repository, round.head, round.branch)).toEqual(["health.test"]);
    await fleet.entry(mission, ({ kind, text }) => kind === "delivery" && /health\.test|Test the endpoint/.test(text));
    expect((await fleet.cli("approve", outdated.id)).code).toBe(1);
    await expectSealed(turn);
    expect(await turn.call("continue_round")).toMatchObject({ refused: "no-new-prompt" });
  });

  it("refuses after a merge, when start_round begins from the freshly fetched base", async () => {
    const repository = fleet.addProject("merged");
    const { mission, turn: last } = await toSealed(fleet, "merged");
    await land(fleet, mission, "merged");

    const turn = await followUp(fleet, last, "Change it a little");
    expect(await turn.call("continue_round")).toMatchObject({ refused: "already-merged" });
    const latest = repository.push({ "news.txt": "from a colleague\n" });
    await turn.must("start_round", { title: "Change it" });
    expect(await fleet.round(mission, "merged")).toMatchObject({ number: 2, state: "planning", head: latest, parent: null });
    expect(await turn.run("git rev-parse HEAD")).toBe(latest);
  });

  it("moves stranded commits to a new round when the merge happens during the amendment", async () => {
    const repository = fleet.addProject("stranded");
    const { mission, round, turn: last } = await toSealed(fleet, "stranded");
    let turn = await followUp(fleet, last, "Add a test for it");
    await turn.must("continue_round");
    turn = await mergePod(fleet, turn, "tester");

    repository.git("fetch", "-q", "origin");
    repository.git("merge", "-q", "--squash", `origin/${round.branch}`);
    repository.git("commit", "-q", "-m", "Squashed by hand");
    repository.git("push", "-q", "origin", "main");
    await fleet.untilRound(mission, "stranded", "merged", 1);

    turn = await nextTurn(fleet, turn);
    const second = await deliver(fleet, turn, { title: "Add a test" });
    expect(second).toMatchObject({ number: 2, state: "sealed" });
    expect(second.pullRequest.number).not.toBe(round.pullRequest.number);
    expect(changedFiles(repository, "main", second.branch)).toEqual(["tester.txt"]);
  });
});

describe("start_round", () => {
  it("moves the same worktree onto the sealed branch, re-arms the gate and retires the Pods", async () => {
    fleet.addProject("next");
    const { mission, round, turn: last } = await toSealed(fleet, "next");
    const turn = await followUp(fleet, last, "Now add metrics");
    await turn.must("start_round", { title: "Add metrics" });

    const second = await fleet.round(mission, "next");
    expect(second).toMatchObject({ number: 2, state: "planning", head: round.head, parent: 1, pods: [] });
    expect(second.branch).not.toBe(round.branch);
    expect(turn.cwd).toBe(last.cwd);
    expect(await turn.run("git branch --show-current && ls worker.txt")).toBe(`${second.branch}\nworker.txt`);
    expect(await turn.call("spawn_agent", { name: "metrics", brief: "Go." })).toMatchObject({ refused: "plan-not-approved" });
    expect(await turn.call("message_agent", { name: "worker", text: "Go." })).toMatchObject({ refused: "agent-retired" });

    const pod = await fleet.untilPod(mission, "next", "worker", "archived");
    expect(existsSync(pod.worktree)).toBe(false);
    expect(git(join(fleet.home, "projects/next/checkout"), "show", `${pod.branch}:worker.txt`)).toBe(mission);
  });

  it("restacks the child with only its own commits when the parent is squashed", async () => {
    const project = "stack";
    const repository = fleet.addProject(project, { mergeMethod: "squash" });
    const { mission, round: parent, turn } = await toSealed(fleet, project);
    const child = await deliverNextRound(turn, "metrics");
    expect(child.pullRequest.target).toBe(parent.branch);
    expect(await fleet.inbox(mission)).toHaveLength(1);

    repository.push({ "news.txt": "from a colleague\n" });
    await land(fleet, mission, project, 1);
    await fleet.untilRound(mission, project, ({ pullRequest, parent }) => pullRequest.target === "main" && parent === null, 2);
    expect(changedFiles(repository, "main", child.branch)).toEqual(["metrics.txt"]);
    await land(fleet, mission, project, 2);
    expect(repository.files()).toEqual(["README.md", "metrics.txt", "news.txt", "worker.txt"]);
  });

  it("lets feedback reopen a stacked parent with fresh Pods, and restacks the child afterwards", async () => {
    const repository = fleet.addProject("parent");
    const { mission, round: parent, turn: last } = await toSealed(fleet, "parent");
    const child = await deliverNextRound(last, "metrics");

    let turn = await followUp(fleet, last, "The first one needs a test");
    await turn.must("continue_round", { round: 1 });
    expect(await turn.call("message_agent", { name: "worker", text: "Test it." })).toMatchObject({ refused: "agent-retired" });
    expect(await turn.run("ls")).not.toContain("metrics.txt");
    turn = await mergePod(fleet, turn, "tester");
    expect(await turn.call("open_pull_request", { title: "Tested", body: "" })).toMatchObject({ number: parent.pullRequest.number });
    await turn.end();

    const restacked = await fleet.untilRound(mission, "parent", ({ head }) => head !== child.head, 2);
    expect(restacked).toMatchObject({ state: "sealed", pullRequest: { number: child.pullRequest.number } });
    expect(repository.files(child.branch)).toContain("tester.txt");
    expect(changedFiles(repository, parent.branch, child.branch)).toEqual(["metrics.txt"]);
    await fleet.entry(mission, /restack/i);
  });
});

describe("landing", () => {
  it("is serial per project, so two changes that pass apart and fail together do not both land", async () => {
    const repository = fleet.addProject("serial", { verify: "! test -f a.txt -a -f b.txt || { echo a and b clash; exit 1; }" });
    const both = await Promise.all(["a", "b"].map((name) => toSealed(fleet, "serial", { name, text: `Add ${name}` })));
    const requests = await Promise.all(both.map(({ mission }) => fleet.request(mission, "merge")));
    await Promise.all(requests.map((request) => fleet.approve(request)));

    const { mission: refused } = await fleet.agents({ role: "captain", project: "serial" }).turn("a and b clash");
    const landed = both.find(({ mission }) => mission !== refused);
    await fleet.untilRound(landed.mission, "serial", "merged");
    expect(await fleet.round(refused, "serial")).toMatchObject({ state: "sealed" });
    expect(repository.files()).toEqual(["README.md", `${landed.round.pods[0].name}.txt`]);
  });
});

describe("ending without a merge", () => {
  it("abandons a round, closes its pull request and keeps its branch", async () => {
    const repository = fleet.addProject("abandon");
    const { mission, round, turn: last } = await toSealed(fleet, "abandon");
    let turn = await followUp(fleet, last, "Forget about that");
    await turn.must("abandon_round", { reason: "No longer wanted." });
    expect(await fleet.untilRound(mission, "abandon", ({ pullRequest }) => pullRequest.state === "closed", 1)).toMatchObject({
      state: "abandoned",
    });
    await waitFor("the merge request to lapse", async () => (await fleet.inbox(mission)).length === 0);
    expect(repository.head(round.branch)).toBe(round.head);

    turn = await followUp(fleet, turn, "Try another way");
    await turn.must("start_round", { title: "Another way" });
    expect(await fleet.round(mission, "abandon")).toMatchObject({ number: 2, state: "planning", head: repository.head(), parent: null });
  });

  it("answers a question with no plan or pull request, and reopens for a follow-up", async () => {
    const repository = fleet.addProject("question");
    let turn = await toFirstTurn(fleet, "question", "Where is the router?");
    const { mission } = turn;
    await turn.must("finish", { answer: "There is none yet." });
    await turn.end();
    await fleet.entry(mission, "There is none yet.");
    expect(await fleet.status(mission)).toMatchObject({
      state: "finished",
      sorties: [{ state: "finished", rounds: [{ pullRequest: null }] }],
    });
    expect(await fleet.inbox(mission)).toEqual([]);
    expect(repository.remote("branch", "--format=%(refname:short)")).toBe("main");

    turn = await approvePlan(fleet, await followUp(fleet, turn, "Then add one"));
    expect(await fleet.round(mission, "question")).toMatchObject({ number: 2, state: "working" });
    expect(await turn.run("cat README.md")).toBe("# Sample");
  });
});

describe("archiving", () => {
  it("archives a sortie with its Pods, and a follow-up reopens it with its next round", async () => {
    const repository = fleet.addProject("archive");
    let turn = await reportPod(fleet, await toMergedPod(fleet, "archive"), "unmerged");
    const { mission } = turn;
    await turn.must("propose_plan", { plan: "A bigger plan." });
    await fleet.request(mission, "plan");

    await fleet.json("archive", mission);
    await turn.ended;
    const pods = await Promise.all(["worker", "unmerged"].map((name) => fleet.untilPod(mission, "archive", name, "archived")));
    expect(await fleet.status(mission)).toMatchObject({ state: "archived", sorties: [{ state: "archived" }] });
    await waitFor("the checkouts to be reclaimed", () => ![turn.cwd, ...pods.map(({ worktree }) => worktree)].some(existsSync));
    await waitFor("the plan request to lapse", async () => (await fleet.inbox(mission)).length === 0);
    expect(git(join(fleet.home, "projects/archive/checkout"), "show", `${pods[1].branch}:unmerged.txt`)).toBe(mission);

    turn = await followUp(fleet, turn, "Pick this up again");
    expect(await fleet.round(mission, "archive")).toMatchObject({ number: 2, state: "planning", head: repository.head() });
    expect(await turn.run("cat README.md")).toBe("# Sample");
  });

  it("archives one project's sortie and leaves the other's", async () => {
    fleet.addProject("stays");
    const turn = await toFirstTurn(fleet, "stays");
    const { mission } = turn;
    await drawIn(turn, "goes");

    await fleet.json("archive", mission, "--project", "goes");
    expect(await fleet.sortie(mission, "goes")).toMatchObject({ state: "archived" });
    expect(await fleet.sortie(mission, "stays")).toMatchObject({ state: "active" });
    await turn.must("propose_plan", { plan: "Go on alone." });
  });

  it("archives a mission after a quiet period once its pull requests have ended", async () => {
    fleet.configure((config) => (config.archiveAfterHours = 0.0002));
    onTestFinished(() => fleet.configure((config) => delete config.archiveAfterHours));
    fleet.addProject("quiet");
    const { mission } = await toSealed(fleet, "quiet");
    await land(fleet, mission, "quiet");
    const { sorties } = await fleet.until(mission, ({ state }) => state === "archived");
    expect(sorties[0].rounds).toMatchObject([{ state: "merged" }]);
  });
});
