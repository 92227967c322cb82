import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, describe, expect, it } from "vitest";
import { forgeFor, pushBranch } from "../../../../test/harness/github-bench.ts";
import { startGitHub } from "../../../../test/harness/github.ts";
import { Repository } from "../../../../test/harness/repository.ts";

const folder = mkdtempSync(join(tmpdir(), "fleet-forge-"));
let github, repository, hosted, forge, pull;

beforeEach(async () => {
  github = await startGitHub();
  repository = new Repository(mkdtempSync(join(folder, "repository-")));
  hosted = github.host("acme/api", repository.origin);
  pull = pushBranch(repository, "fleet/one", { "a.txt": "a\n" });
  const options = { github: { apiUrl: github.apiUrl, bots: ["Linter"] }, env: { GITHUB_TOKEN: github.token } };
  ({ forge } = await forgeFor(folder, "acme/api", options));
});
afterEach(() => github.close());
afterAll(() => rmSync(folder, { recursive: true }));

const open = (changes) => forge.ensurePull({ ...pull, title: "Add a", body: "Adds it.", draft: false, reviewers: [], ...changes });
const look = () => forge.look(pull);
const land = (method = "squash") => forge.land(pull, { head: pull.head, method, title: "Add a" }, (write) => write());
const refusal = (refused, text) => ({ refused, message: expect.stringContaining(text) });

describe("opening", () => {
  it("makes one pull request, however often and however it is interrupted", async () => {
    github.fail(/^POST .*pulls$/, { status: 500 });
    await expect(open()).rejects.toThrow(/GitHub failed on POST .* Try again/);
    github.fail(/^POST .*pulls$/, { drop: true, afterEffect: true });
    expect([await open(), await open()]).toEqual(Array(2).fill({ number: 1, url: `${github.url}/acme/api/pull/1` }));
    expect(github.calls(/^POST/)).toHaveLength(2);
  });

  it("adopts one that appears at the same moment", async () => {
    github.fail(/^POST/, { before: () => hosted.openPull({ head: pull.branch, base: "main", title: "By hand" }) });
    expect((await open()).number).toBe(1);
  });

  it.each([
    ["another base", { base: "release" }, {}],
    ["another base, though the answer is lost", { base: "release" }, { drop: true, afterEffect: true }],
    ["ended", { state: "closed" }, {}],
  ])("closes its own when one was made first and has %s", async (_, change, fault) => {
    repository.remote("branch", "release", "main");
    const before = () => hosted.edit(hosted.openPull({ head: pull.branch, base: "main", title: "First" }), change);
    github.fail(/^POST/, { before, ...fault });
    expect((await open({ reviewers: ["maintainer"] })).number).toBe(1);
    expect(hosted.pull(2)).toMatchObject({ state: "closed", body: "Duplicate of #1.", reviewers: [] });
  });

  it("leaves a person's second one open", async () => {
    repository.remote("branch", "release", "main");
    const before = () => ["release", "main"].map((base) => hosted.openPull({ head: pull.branch, base, title: "By hand", body: "Mine." }));
    github.fail(/^POST/, { before });
    expect((await open()).number).toBe(1);
    expect(hosted.pull(2)).toMatchObject({ state: "open", body: "Mine." });
  });

  it("adopts an ended one only for the same commit", async () => {
    await open();
    await forge.close(pull);
    expect((await open()).number).toBe(1);
    repository.push({ "b.txt": "b\n" }, { branch: pull.branch });
    expect((await open()).number).toBe(2);
  });

  it("fits GitHub's limits, and asks the reviewers that it can", async () => {
    hosted.allowsDrafts = false;
    const reviewers = ["fleet-user", "stranger", "@maintainer", "acme/platform"];
    await open({ title: "t".repeat(300), body: `${github.token} ${"b".repeat(70_000)}`, draft: true, reviewers });
    expect(hosted.pull(1)).toMatchObject({ draft: false, reviewers: ["maintainer", "platform"] });
    expect(hosted.pull(1).body).toMatch(/^\[redacted\] b+…$/);
  });

  it("passes on GitHub's reason for refusing", async () => {
    repository.remote("branch", "empty", "main");
    await expect(open({ branch: "empty" })).rejects.toThrow(/No commits between main and empty/);
  });
});

describe("an open pull request", () => {
  beforeEach(() => open());

  it("shows a conflict once GitHub has worked it out", async () => {
    expect(await look()).toMatchObject({ state: "open", head: pull.head, conflicted: false, checks: [] });
    repository.push({ "a.txt": "other\n" });
    expect([(await look()).conflicted, (await look()).conflicted]).toEqual([null, true]);
    expect(await land()).toMatchObject({ refused: "conflict" });
  });

  it("keeps people's edits beside Fleet's links", async () => {
    await forge.setLinks(pull, "With web#1");
    hosted.pull(1).body = `${hosted.pull(1).body}\nA note.`.replaceAll("\n", "\r\n");
    await forge.setLinks(pull, "With web#1");
    await forge.setLinks(pull, "With web#2 for $&");
    expect(hosted.pull(1).body).toMatch(/^Adds it\.\s+<!--.*-->\nWith web#2 for \$&\n<!--.*-->\s+A note\.$/);
    expect(github.calls(/^PATCH/)).toHaveLength(2);
  });

  it("is retargeted while open, and left alone once closed", async () => {
    repository.remote("branch", "release", "main");
    await forge.retarget(pull, "release");
    expect(await land()).toMatchObject({ refused: "target-moved" });
    await forge.close(pull);
    await forge.retarget(pull, "main");
    expect(await look()).toMatchObject({ state: "closed", target: "release" });
  });

  it("has checks from both feeds, with logs and reruns", async () => {
    const log = `${"noise\n".repeat(5000)}2027-01-02T10:00:00.1Z \x1b[31m1 failed\x1b[0m ${github.token}\nPost job cleanup.\ntidying`;
    const job = hosted.checkRun(pull.head, "test", "failure", { log });
    const other = hosted.checkRun(pull.head, "scan", "timed_out", { app: "scanner", summary: "Took too long" });
    hosted.checkRun(pull.head, "old", "failure", { log: null });
    hosted.checkRun(pull.head, "docs", "skipped");
    hosted.checkRun(pull.head, "build");
    hosted.status(pull.head, "deploy", "error", "No capacity");
    const { checks } = await look();
    const [test, scan, old, , , deploy] = checks;
    expect(checks.map(({ state }) => state)).toEqual(["failed", "failed", "failed", "passed", "pending", "failed"]);

    expect(await forge.logOf(test)).toMatch(/^[^]{7000,8000}\n1 failed \[redacted\]$/);
    expect(await forge.logOf(scan)).toBe("Took too long");
    expect(await forge.logOf(old)).toContain("The logs have expired");
    expect(await forge.logOf(deploy)).toContain("No capacity");

    const answers = [await forge.rerun(test), await forge.rerun(scan), await forge.rerun(deploy)];
    expect(answers).toEqual([undefined, undefined, refusal("cannot-rerun", deploy.url)]);
    expect(hosted.reruns).toEqual([job.id, other.id]);
    expect((await look()).checks[0]).toMatchObject({ state: "pending", id: expect.not.stringContaining(test.id) });
  });

  it("has feedback only from writers and listed bots, a review at a time", async () => {
    const comments = [1, 2].map((line) => ({ path: "a.txt", line, body: `Line ${line}` }));
    hosted.review(1, { state: "CHANGES_REQUESTED", body: "Two things", comments });
    hosted.review(1, { by: "fleet-user", state: "PENDING", comments });
    hosted.review(1, { by: "fleet-user", state: "APPROVED" });
    await forge.comment(pull, "news", "Fleet's own");
    hosted.comment(1, `> ${hosted.pull(1).comments[0].body.replaceAll("\n", "\n> ")}`, "fleet-user");
    for (const by of ["stranger", "ghost", "linter", "other[bot]", "linter[bot]"]) hosted.comment(1, "Do this", by);

    const { feedback } = await look();
    expect(feedback.map(({ author }) => author)).toEqual(["maintainer", "fleet-user", "linter[bot]"]);
    expect(feedback[0]).toMatchObject({
      verdict: "changes-requested",
      comments: [{ text: "Two things" }, { text: "Line 1", path: "a.txt", line: 1 }, { text: "Line 2" }],
    });
  });

  it("has changes requested until that writer approves or is dismissed", async () => {
    const after = async (review) => hosted.review(1, review) && (await look()).changesRequested;
    expect(await after({ by: "stranger", state: "CHANGES_REQUESTED" })).toBe(false);
    expect(await after({ state: "CHANGES_REQUESTED" })).toBe(true);
    expect(await after({ body: "Still waiting" })).toBe(true);
    expect(await after({ by: "fleet-user", state: "APPROVED" })).toBe(true);
    expect(await after({ state: "APPROVED" })).toBe(false);
    expect(await after({ state: "CHANGES_REQUESTED" })).toBe(true);
    hosted.pull(1).reviews.at(-1).state = "DISMISSED";
    expect((await look()).changesRequested).toBe(false);
  });

  it("does not take an answer that broke off for an empty one", async () => {
    hosted.review(1, { state: "CHANGES_REQUESTED" });
    github.fail(/reviews$/, { body: "" });
    await expect(look()).rejects.toThrow(/cut short/);
    expect((await look()).changesRequested).toBe(true);
  });

  it("sees a comment that starts a new page", async () => {
    for (let count = 0; count < 100; count++) hosted.comment(1, "Noise", "other[bot]");
    expect((await look()).feedback).toEqual([]);
    hosted.comment(1, "The one that counts");
    expect((await look()).feedback).toMatchObject([{ comments: [{ text: "The one that counts" }] }]);
  });

  it("gets each comment once, in the right thread", async () => {
    const [first] = hosted.review(1, { comments: [{ path: "a.txt", line: 1, body: "Why?" }] }).inline;
    hosted.reply(1, first.id, "And how?");
    const before = (await look()).feedback;
    const reply = () => forge.comment(pull, "answer", "Because.", before[1].comments[0].id);
    github.fail(/^POST .*replies/, { status: 502, afterEffect: true });
    await expect(reply()).rejects.toThrow(/502/);
    await Promise.all([reply(), forge.comment(pull, "news", "Updated."), forge.comment(pull, "news", "Updated.")]);
    expect(hosted.pull(1).inline.slice(2)).toMatchObject([{ in_reply_to_id: first.id, body: expect.stringContaining("Because.") }]);
    expect(hosted.pull(1).comments).toHaveLength(1);
    expect((await look()).feedback).toEqual(before);
  });

  it.each(["merge", "squash", "rebase"])("lands by %s, though the answer is lost", async (method) => {
    repository.push({ "b.txt": "b\n" });
    github.fail(/^PUT/, { drop: true, afterEffect: true });
    expect([await land(method), await land(method)]).toEqual(["merged", "merged"]);
    expect(github.calls(/^PUT/)).toHaveLength(1);
    expect(repository.remote("log", "-1", "--format=%s")).toBe(method === "rebase" ? "Change a.txt" : "Add a (#1)");
    expect(repository.remote("rev-list", "--count", "--merges", "main")).toBe(method === "merge" ? "1" : "0");
    expect(await look()).toMatchObject({ state: "merged", head: pull.head });
  });

  it("does not land a commit pushed at the last moment", async () => {
    github.fail(/^PUT/, { before: () => repository.push({ "b.txt": "b\n" }, { branch: pull.branch }) });
    expect(await land()).toMatchObject({ refused: "head-moved" });
    expect(repository.head()).toBe(pull.base);
  });

  it("says what keeps it from landing", async () => {
    hosted.pull(1).draft = true;
    expect(await land()).toEqual(refusal("draft", "Ready for review"));
    hosted.pull(1).draft = false;
    hosted.protection = "At least 1 approving review is required.";
    expect(await land()).toEqual(refusal("not-mergeable", "1 approving review"));
    hosted.mergeQueue = true;
    expect(await land()).toEqual(refusal("not-mergeable", "1 approving review"));
  });

  it("goes through a merge queue, which may drop it", async () => {
    hosted.mergeQueue = true;
    expect([await land(), await land(), (await look()).state]).toEqual(["pending", "pending", "open"]);
    expect(github.calls(/^PUT .*async/)).toHaveLength(1);
    hosted.dequeue(1);
    expect([await land(), await land(), await land()]).toEqual([refusal("not-mergeable", "out of the merge queue"), "pending", "pending"]);
    hosted.merge(1);
    expect(await land()).toBe("merged");
  });

  it("lands when it is in one of GitHub's own stacks", async () => {
    hosted.pull(1).stack = { id: 1 };
    expect(await land()).toBe("merged");
    expect(repository.files()).toContain("a.txt");
  });
});

describe("rate limits", () => {
  it("are not spent on fifty idle pull requests", async () => {
    const pulls = Array.from({ length: 50 }, (_, index) => {
      repository.remote("branch", `idle-${index}`, pull.head);
      const { number } = hosted.openPull({ head: `idle-${index}`, base: "main", title: "Idle" });
      hosted.comment(number, "A remark", index % 2 ? "ghost" : "maintainer");
      hosted.pull(number).mergeable = true;
      return { ...pull, number };
    });
    const first = await Promise.all(pulls.map((each) => forge.look(each)));
    const [spent, requests] = [github.spent, github.requests.length];
    expect(await Promise.all(pulls.map((each) => forge.look(each)))).toEqual(first);
    expect([github.spent - spent, github.requests.length - requests]).toEqual([0, 300]);
  });

  it("stop every call for as long as GitHub asks", async () => {
    github.fail(/^POST/, { status: 429, headers: { "retry-after": "1" } });
    await expect(open()).rejects.toThrow(/rate limit has been reached\. Try again in 1 s/);
    await expect.poll(() => open().catch(() => null), { timeout: 10_000 }).toMatchObject({ number: 1 });

    github.rateLimit = github.spent;
    await expect(look()).rejects.toThrow(/Try again in 3\d{3} s/);
    const sent = github.requests.length;
    await expect(land()).rejects.toThrow(/rate limit/);
    expect(github.requests).toHaveLength(sent);
  });
});
