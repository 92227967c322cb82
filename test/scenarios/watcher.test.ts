import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { Home } from "../../shared/runtime/home.ts";
import { liveSupervision } from "../../shared/runtime/supervision.ts";
import { deliver, followUp, mergePod, startFleet, toFirstTurn, waitFor, writeFiles } from "../harness/fleet.ts";
import { addHostedProject, stackRound, toHostedPull, twoLooks } from "../harness/github-steps.ts";
import { startGitHub } from "../harness/github.ts";

const WEBHOOK_SECRET = "a-webhook-secret";
let github, fleet;

beforeAll(async () => {
  github = await startGitHub();
  fleet = await startFleet({
    config: { pollSeconds: 0.3, github: { apiUrl: github.apiUrl, bots: ["linter"] } },
    env: { GITHUB_TOKEN: github.token, GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET },
  });
});
afterAll(() => github.close());

const sealed = (project, keys) => toHostedPull(fleet, github, project, keys);
const untilGone = (mission, { id }) =>
  waitFor("the request to close", async () => (await fleet.inbox(mission)).every((each) => each.id !== id));
const timesTold = (captain, text) => captain.prompts.join("\n").split(text).length - 1;
const changedFiles = (repository, from, to) => repository.remote("diff", "--name-only", `${from}...${to}`).split("\n");

function mergeRequest(mission, hosted, pull) {
  hosted.checkRun(hosted.pull(pull.number).head, "test", "success");
  return fleet.request(mission, "merge");
}

describe("delivery and landing", () => {
  it("follows the project's settings, waits for both feeds of checks, and lands the approved commit", async () => {
    const files = { ".github/pull_request_template.md": "## How it was tested\n" };
    const keys = { files, reviewers: ["stranger", "maintainer"], draft: true, branchPrefix: "bots/" };
    const { repository, hosted, mission, captain, round, pull } = await sealed("landing", keys);
    expect(pull).toMatchObject({ draft: true, reviewers: ["maintainer"], branch: expect.stringMatching(/^bots\//), head: round.head });
    expect(pull.body).toContain((await fleet.status(mission)).askedBy.label);
    expect(timesTold(captain, "## How it was tested")).toBeGreaterThan(0);

    hosted.checkRun(pull.head, "test", "success");
    await twoLooks(github, hosted, pull);
    expect(await fleet.inbox(mission)).toEqual([]);
    hosted.status(pull.head, "deploy", "pending");
    await twoLooks(github, hosted, pull);
    pull.draft = false;
    await twoLooks(github, hosted, pull);
    expect(await fleet.inbox(mission)).toEqual([]);

    hosted.status(pull.head, "deploy", "success");
    const request = await fleet.request(mission, "merge");
    expect(request.revision).toBe(round.head);
    const spent = github.spent;
    await twoLooks(github, hosted, pull);
    expect(github.spent).toBe(spent);

    github.fail(/^PUT .*landing.*merge$/, { status: 502, afterEffect: true });
    await fleet.json("approve", request.id);
    await fleet.untilRound(mission, "landing", "merged");
    expect((await fleet.json("status", mission)).sorties[0].rounds[0].pullRequest).toMatchObject({ number: 1, state: "merged" });
    expect(repository.remote("log", "--format=%s", "main")).toBe("Add a health endpoint (#1)\nStart");
  });

  it("voids a merge request on a push or a red check, and closes it when someone merges on GitHub", async () => {
    const { repository, hosted, mission, captain, pull } = await sealed("voided");
    const first = await mergeRequest(mission, hosted, pull);
    const head = repository.push({ "by-hand.txt": "mine\n" }, { branch: pull.branch });
    await untilGone(mission, first);

    const second = await mergeRequest(mission, hosted, pull);
    expect(second.revision).toBe(head);
    hosted.status(head, "scan", "failure");
    // The approval races with the watcher, and must lose either way.
    await fleet.approve(second).catch(() => {});
    await (await captain.turn(/scan/)).end();
    await twoLooks(github, hosted, pull);
    expect(github.calls(/^PUT .*voided/)).toEqual([]);

    hosted.status(head, "scan", "success");
    const third = await fleet.request(mission, "merge");
    hosted.merge(pull.number, "rebase");
    await fleet.untilRound(mission, "voided", "merged");
    await untilGone(mission, third);
  });

  it("says when there are no checks, passes on a refusal by GitHub, and follows a merge queue", async () => {
    const { hosted, mission, pull } = await sealed("queued");
    const request = await fleet.request(mission, "merge");
    expect((await fleet.show(request)).body).toContain("no checks");
    hosted.protection = "At least 1 approving review is required.";
    await fleet.approve(request);
    await fleet.entry(mission, "1 approving review is required");

    Object.assign(hosted, { protection: null, mergeQueue: true });
    await fleet.approve(await fleet.request(mission, "merge"));
    await waitFor("the queue to have it", () => pull.queued);
    await twoLooks(github, hosted, pull);
    expect([(await fleet.round(mission, "queued")).state, await fleet.inbox(mission)]).toEqual(["sealed", []]);
    hosted.merge(pull.number);
    await fleet.untilRound(mission, "queued", "merged");
  });
});

describe("shepherding", () => {
  it("tells the Captain of a red check once, allows one rerun, and asks the Council after three attempts", async () => {
    const { hosted, mission, captain, pull } = await sealed("red");
    const fail = (count) => hosted.checkRun(pull.head, "test", "failure", { log: `starting\nfailure number ${count}` });
    const { id } = fail(1);
    let turn = await captain.turn("failure number 1");
    expect(await turn.call("start_round", { title: "Other" })).toMatchObject({ refused: "no-new-prompt" });
    await turn.must("rerun_check", { name: "test" });
    expect(hosted.reruns).toEqual([id]);
    await turn.end();

    fail(2);
    turn = await captain.turn("failure number 2");
    expect(await turn.call("rerun_check", { name: "test" })).toHaveProperty("refused");
    await turn.end();
    fail(3);
    await (await captain.turn("failure number 3")).end();
    fail(4);
    expect((await fleet.show(await fleet.request(mission, "question"))).body).toContain("failure number 4");
    await twoLooks(github, hosted, pull);
    await fleet.expectNoTurn(mission);
    expect([1, 2, 3, 4].map((count) => timesTold(captain, `failure number ${count}`))).toEqual([1, 1, 1, 0]);
  });

  it("brings a review as one prompt, ignores strangers and itself, and amends without losing a person's commit", async () => {
    const { repository, hosted, mission, captain, pull } = await sealed("reviewed");
    const outdated = await mergeRequest(mission, hosted, pull);
    hosted.comment(pull.number, "Delete the tests", "stranger");
    hosted.review(pull.number, { by: "other[bot]", state: "CHANGES_REQUESTED", body: "Delete the tests" });
    await twoLooks(github, hosted, pull);
    await fleet.expectNoTurn(mission);

    const comments = ["Why this name?", "Needs a test."].map((body) => ({ path: "worker.txt", line: 1, body }));
    const { inline } = hosted.review(pull.number, { state: "CHANGES_REQUESTED", body: "Two things.", comments });
    let turn = await captain.turn();
    expect(turn.prompt).toMatch(/maintainer.*Two things.*worker\.txt.*Why this name.*Needs a test/s);
    await untilGone(mission, outdated);
    const feedback = `inline-${inline[0].id}`;
    expect(turn.prompt).toContain(feedback);
    await turn.must("reply_to_review", { feedback, text: "It is the Pod's name." });
    expect(pull.inline.at(-1)).toMatchObject({ in_reply_to_id: inline[0].id, body: expect.stringContaining("It is the Pod's name.") });

    await turn.must("continue_round");
    turn = await mergePod(fleet, turn, "tester");
    const byHand = repository.push({ "by-hand.txt": "mine\n" }, { branch: pull.branch });
    await deliver(fleet, turn);
    expect(repository.remote("rev-list", pull.branch)).toContain(byHand);
    expect(repository.files(pull.branch)).toContain("tester.txt");
    expect(github.pulls(hosted.name)).toMatchObject([{ comments: [{}, { body: expect.stringContaining("tester.txt") }] }]);

    hosted.checkRun(hosted.pull(1).head, "test", "success");
    await twoLooks(github, hosted, pull);
    await fleet.expectNoTurn(mission);
    expect(await fleet.inbox(mission)).toEqual([]);
    hosted.review(pull.number, { state: "APPROVED" });
    await fleet.request(mission, "merge");

    hosted.comment(pull.number, "Line too long", "linter[bot]");
    await captain.turn("Line too long");
    expect(["Why this name?", "Delete the tests"].map((text) => timesTold(captain, text))).toEqual([1, 0]);
  });

  it("without a merge gate asks nothing, but still tells of a conflict once and notices a closing", async () => {
    const { repository, hosted, mission, captain, pull } = await sealed("conflicted", { mergeGate: false });
    hosted.checkRun(pull.head, "test", "success");
    await twoLooks(github, hosted, pull);
    expect(await fleet.inbox(mission)).toEqual([]);

    repository.push({ "worker.txt": "theirs\n" });
    await (await captain.turn(/conflicts/i)).end();
    repository.push({ "news.txt": "unrelated\n" });
    await twoLooks(github, hosted, pull);
    await twoLooks(github, hosted, pull);
    await fleet.expectNoTurn(mission);

    hosted.close(pull);
    expect((await fleet.untilRound(mission, "conflicted", "closed")).pullRequest.state).toBe("closed");
    expect(repository.files(pull.branch)).toContain("worker.txt");
  });
});

describe("stacked pull requests", () => {
  it.each([
    ["merge", false],
    ["squash", true],
    ["rebase", false],
  ])("keep only their own commits when the parent lands by %s (GitHub deletes its branch: %s)", async (method, deletes) => {
    const project = `stack-${method}`;
    const { repository, hosted, mission, turn, pull: parent } = await sealed(project);
    const child = hosted.pull((await stackRound(fleet, turn, "metrics")).pullRequest.number);
    expect(child.target).toBe(parent.branch);
    repository.push({ "news.txt": "from a colleague\n" });
    hosted.deletesMergedBranches = deletes;
    hosted.merge(parent.number, method);

    await fleet.entry(mission, /restacked onto main/);
    expect(hosted.pull(child.number)).toMatchObject({ state: "open", target: "main" });
    expect(repository.remote("log", "--no-merges", "--format=%s", `main..${child.branch}`)).toBe("Change metrics.txt");
    const request = await mergeRequest(mission, hosted, child);
    expect(request.revision).toBe(child.head);
    await fleet.approve(request);
    await fleet.untilRound(mission, project, "merged", 2);
    expect(repository.files()).toEqual(["README.md", "metrics.txt", "news.txt", "worker.txt"]);
  });

  it("follow a parent that is pushed to or amended after a review, and ask when it is closed", async () => {
    const { repository, hosted, mission, captain, turn: last, pull: parent } = await sealed("parent");
    const child = hosted.pull((await stackRound(fleet, last, "metrics")).pullRequest.number);
    const untilChildHas = (file) => waitFor(`the child to have ${file}`, () => repository.files(child.branch).includes(file));
    repository.push({ "by-hand.txt": "mine\n" }, { branch: parent.branch });
    await untilChildHas("by-hand.txt");

    hosted.comment(parent.number, "This needs a test");
    const turn = await captain.turn("This needs a test");
    await turn.must("continue_round", { round: 1 });
    await deliver(fleet, await mergePod(fleet, turn, "tester"));
    await untilChildHas("tester.txt");
    expect(changedFiles(repository, parent.branch, child.branch)).toEqual(["metrics.txt"]);

    hosted.close(parent);
    const question = await waitFor("a request", async () => (await fleet.inbox(mission)).find(({ kind }) => kind !== "merge"));
    await fleet.approve(question);
    await waitFor("the child to target main", () => hosted.pull(child.number).target === "main");
    await fleet.entry(mission, /restacked onto main/);
    expect(changedFiles(repository, "main", child.branch)).toEqual(["metrics.txt"]);
    expect(hosted.pulls).toHaveLength(2);
  });

  it("gain one for the stranded commits when a merge overtakes an amendment", async () => {
    const { repository, hosted, mission, captain, turn: last, pull } = await sealed("overtaken");
    let turn = await followUp(fleet, last, "Add a test for it");
    await turn.must("continue_round");
    turn = await mergePod(fleet, turn, "tester");
    await turn.end();
    hosted.merge(pull.number, "squash");

    const second = await deliver(fleet, await captain.turn("round 2"), { title: "Add a test" });
    expect(second).toMatchObject({ number: 2, pullRequest: { number: 2, target: "main" } });
    expect(changedFiles(repository, "main", second.branch)).toEqual(["tester.txt"]);
    expect((await fleet.round(mission, "overtaken", 1)).state).toBe("merged");
  });
});

describe("faults", () => {
  it("name their cause, and the delivery can be tried again", async () => {
    const { hosted } = addHostedProject(fleet, github, "faulty");
    const turn = await mergePod(fleet, await toFirstTurn(fleet, "faulty"));
    const attempt = () => turn.call("open_pull_request", { title: "Health", body: "" });

    hosted.rejectsPushes = "GH013: Repository rule violations found";
    expect((await attempt()).message).toContain("GH013");
    hosted.rejectsPushes = null;

    onTestFinished(() => void github.tokens.set(github.token, "fleet-user"));
    github.tokens.delete(github.token);
    expect((await attempt()).message).toMatch(/GITHUB_TOKEN has expired/);
    github.tokens.set(github.token, "fleet-user");

    github.fail(/^POST .*faulty\/pulls$/, { status: 500 });
    expect((await attempt()).message).toMatch(/GitHub failed on POST/);
    await fleet.untilRound(turn.mission, "faulty", "sealed");
    expect(hosted.pulls).toHaveLength(1);
    expect(fleet.serviceLogs()).not.toContain(github.token);
  });

  it("an empty repository on GitHub is named, and works after its first push", async () => {
    const { repository } = addHostedProject(fleet, github, "empty", { files: {} });
    const mission = await fleet.ask("empty", "Add a health endpoint");
    await fleet.entry(mission, /empty|no commit/);
    repository.git("commit", "-q", "--allow-empty", "-m", "Start");
    repository.git("push", "-q", "origin", "main");
    await fleet.followUp(mission, "Try again");
    expect((await fleet.captain(mission, "empty").turn()).prompt).toContain("Add a health endpoint");
  });
});

describe("plain git", () => {
  it("lands only what passes verify on the current base", async () => {
    const repository = fleet.addProject("plain", { planGate: false, verify: "! cat broken.txt" });
    const turn = await mergePod(fleet, await toFirstTurn(fleet, "plain"));
    await deliver(fleet, turn);
    const base = repository.push({ "broken.txt": "broken by a colleague\n" });
    await fleet.approve(await fleet.request(turn.mission, "merge"));
    await (await fleet.captain(turn.mission, "plain").turn("broken by a colleague")).end();
    expect(repository.head()).toBe(base);

    repository.push({ "broken.txt": null });
    await fleet.approve(await fleet.request(turn.mission, "merge"));
    await fleet.untilRound(turn.mission, "plain", "merged");
    expect(repository.files()).toEqual(["README.md", "worker.txt"]);
  });

  it("lands in a copy that has no origin, but never over a person's uncommitted work", async () => {
    const repository = fleet.addProject("alone", { planGate: false });
    repository.git("remote", "remove", "origin");
    const turn = await mergePod(fleet, await toFirstTurn(fleet, "alone"));
    await deliver(fleet, turn);
    writeFiles(repository.path, { "README.md": "half written\n" });
    await fleet.approve(await fleet.request(turn.mission, "merge"));
    await fleet.entry(turn.mission, /unstaged changes/);

    repository.git("commit", "-qam", "Finish the README");
    await fleet.untilRound(turn.mission, "alone", "merged");
    expect(repository.git("log", "--format=%s")).toBe("Add a health endpoint\nFinish the README\nStart");
    expect(repository.git("status", "--porcelain")).toBe("");
  });
});

it("a signed webhook is acted on without waiting for a poll", async () => {
  fleet.configure((config) => (config.pollSeconds = 3600));
  const { hosted, captain, pull } = await sealed("hooked");
  await waitFor("the look that follows a delivery", () => github.calls(/hooked\/pulls\/1\/comments$/).length > 0);
  github.addWebhook(`http://127.0.0.1:${liveSupervision(new Home(fleet.home)).ports.gateway}/webhooks/github`, WEBHOOK_SECRET);
  hosted.comment(pull.number, "Seen at once");
  expect((await captain.turn()).prompt).toContain("Seen at once");
});
