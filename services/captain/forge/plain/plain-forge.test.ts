import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { forgeFor, pushBranch } from "../../../../test/harness/github-bench.ts";
import { Repository, writeFiles } from "../../../../test/harness/repository.ts";

const folder = mkdtempSync(join(tmpdir(), "fleet-plain-"));
let repository, forge, workbench, pull;

beforeEach(async () => {
  repository = new Repository(mkdtempSync(join(folder, "repository-")), { files: { "a.txt": "a\n" } });
  pull = pushBranch(repository, "fleet/one", { "a.txt": "changed\n" }, { "[b] é.txt": "b\n" });
  ({ forge, workbench } = await forgeFor(folder, repository.origin));
});
afterAll(() => rmSync(folder, { recursive: true }));

const land = (method = "squash", head = pull.head) => forge.land(pull, { head, method, title: "Add b" }, (write) => write());
const subjects = () => repository.remote("log", "--first-parent", "--format=%s", "main").split("\n");
const byHand = (...commands) => {
  for (const command of commands) repository.git(...command.split(" "));
  repository.git("push", "-q", "origin", "HEAD:main");
};

/** Merges `from` into the checked-out branch, and settles the conflict in a.txt. */
function settle(from, ...options) {
  expect(() => repository.git("merge", ...options, from)).toThrow();
  writeFiles(repository.path, { "a.txt": "settled\n" });
  repository.git("commit", "-qa", "--no-edit");
  repository.git("push", "-q", "origin", "HEAD");
  return repository.git("rev-parse", "HEAD");
}

describe("look", () => {
  it("sees a person's push, a conflict and a deleted branch", async () => {
    expect(await forge.look(pull)).toMatchObject({ state: "open", head: pull.head, conflicted: false });
    const head = repository.push({ "c.txt": "c\n" }, { branch: pull.branch });
    repository.push({ "a.txt": "other\n" });
    expect(await forge.look(pull)).toMatchObject({ state: "open", head, conflicted: true });
    repository.remote("branch", "-D", pull.branch);
    expect((await forge.look(pull)).state).toBe("closed");
  });

  it.each([
    ["merge", ["merge --no-edit fleet/one"]],
    ["squash", ["merge --squash fleet/one", "commit -m Squashed"]],
    ["rebase", ["rebase main fleet/one"]],
  ])("sees a %s by hand, though the same lines have changed since and the branch is gone", async (_method, commands) => {
    repository.push({ "before.txt": "x\n" });
    expect((await forge.look(pull)).state).toBe("open");
    byHand(...commands);
    repository.push({ "a.txt": "changed again\n", "[b] é.txt": null });
    expect(await forge.look(pull)).toMatchObject({ state: "merged", head: pull.head });
    repository.remote("branch", "-D", pull.branch);
    expect(await forge.look(pull)).toMatchObject({ state: "merged", head: pull.head });
  });

  it("sees a squash whose conflict was settled by hand", async () => {
    repository.push({ "a.txt": "other\n" });
    settle(pull.branch, "--squash");
    expect((await forge.look(pull)).state).toBe("merged");
  });

  it("gives the head that landed when the branch has moved on", async () => {
    byHand("checkout main", "merge --squash fleet/one", "commit -m Squashed");
    repository.push({ "late.txt": "x\n" }, { branch: pull.branch });
    expect(await forge.look(pull)).toMatchObject({ state: "merged", head: pull.head });
  });

  it("takes neither part of the work nor an emptied branch for a merge", async () => {
    repository.push({ "a.txt": "changed\n" }, { message: "The first half" });
    expect((await forge.look(pull)).state).toBe("open");
    repository.remote("branch", "-f", pull.branch, pull.base);
    expect((await forge.look(pull)).state).toBe("open");
  });
});

describe("land", () => {
  it.each([
    ["merge", ["Add b"], 2],
    ["squash", ["Add b"], 1],
    ["rebase", ["Change [b] é.txt", "Change a.txt"], 1],
  ])("by %s verifies what it pushes, once", async (method, added, parents) => {
    repository.push({ "c.txt": "c\n" });
    const verified = [];
    workbench.verify = async (commit) => ({ passed: verified.push(commit) > 0, output: "" });
    expect([await land(method), await land(method)]).toEqual(["merged", "merged"]);
    expect(verified).toEqual([repository.head()]);
    expect(subjects()).toEqual([...added, "Change c.txt", "Start"]);
    expect(repository.remote("log", "-1", "--format=%P").split(" ")).toHaveLength(parents);
    expect([repository.read("a.txt"), repository.read("c.txt")]).toEqual(["changed", "c"]);
    expect((await forge.look(pull)).state).toBe("merged");
  });

  it("by rebase keeps what a merge on the branch settled", async () => {
    repository.push({ "a.txt": "other\n" });
    expect(await land("rebase")).toMatchObject({ refused: "conflict", message: expect.stringContaining("a.txt") });
    repository.git("checkout", "-q", pull.branch);
    expect(await land("rebase", settle("main"))).toBe("merged");
    expect(repository.read("a.txt")).toBe("settled");
    expect(repository.remote("rev-list", "--merges", "main")).toBe("");
  });

  it("pushes nothing when verify fails", async () => {
    workbench.verify = async () => ({ passed: false, output: "2 tests failed" });
    expect(await land()).toMatchObject({ refused: "verify-failed", message: expect.stringContaining("2 tests failed") });
    expect(repository.head()).toBe(pull.base);
  });

  it("verifies again when the base moves meanwhile", async () => {
    let runs = 0;
    workbench.verify = async () => {
      if (++runs === 1) repository.push({ "c.txt": "c\n" });
      return { passed: true, output: "" };
    };
    expect(await land()).toBe("merged");
    expect(runs).toBe(2);
    expect(subjects()).toEqual(["Add b", "Change c.txt", "Start"]);
  });

  it("refuses when the branch moves before or during verify", async () => {
    let head;
    workbench.verify = async () => {
      head = repository.push({ "c.txt": `${head}\n` }, { branch: pull.branch });
      return { passed: true, output: "" };
    };
    expect([await land(), await land()]).toMatchObject([{ refused: "head-moved" }, { refused: "head-moved" }]);
    expect(repository.head()).toBe(pull.base);
  });
});
