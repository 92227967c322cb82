import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { git as run, Repository, writeFiles } from "../../test/harness/repository.ts";
import { waitFor } from "../../test/harness/wait.ts";
import { Git } from "./run.ts";
import { adminFolder, ensureWorktree, exportCommit, gitDirOf, removeWorktree } from "./worktrees.ts";

let root, repository, git, commit, directory;
beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "fleet é ")));
  repository = new Repository(root, { files: { "a.txt": "a\n" } });
  git = new Git(repository.path, { PATH: process.env.PATH });
  commit = repository.head();
  directory = join(root, "work");
});
afterEach(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

it("makes a worktree that git knows, and leaves a whole one and its branch alone", async () => {
  await ensureWorktree(git, directory, { branch: "fleet/a", commit });
  writeFiles(directory, { "a.txt": "changed\n" });
  await ensureWorktree(git, directory, { branch: "fleet/a", commit: repository.push({ "b.txt": "b\n" }) });
  expect(repository.git("worktree", "list", "--porcelain")).toContain(`worktree ${directory}\nHEAD ${commit}\nbranch refs/heads/fleet/a`);
  expect(run(directory, "status", "--short")).toBe(" M a.txt");
  expect(repository.git("worktree", "prune", "--dry-run", "--verbose")).toBe("");
});

it.each([
  ["deleted", () => [directory]],
  ["half checked out", () => [join(directory, "a.txt"), join(adminFolder(gitDirOf(git), directory), "index")]],
  ["not yet registered", () => [join(directory, "a.txt"), adminFolder(gitDirOf(git), directory)]],
])("mends a worktree that is %s", async (_state, missing) => {
  await ensureWorktree(git, directory, { branch: "fleet/a", commit });
  for (const path of missing()) rmSync(path, { recursive: true });
  await ensureWorktree(git, directory, { branch: "fleet/a", commit });
  expect(run(directory, "status", "--short", "--branch")).toBe("## fleet/a");
});

it("makes sixteen worktrees at once without disturbing a fetch", async () => {
  const names = Array.from({ length: 16 }, (_, index) => `w${index}`);
  await Promise.all(
    names.flatMap((name) => [
      ensureWorktree(git, join(root, name), { branch: `fleet/${name}/work`, commit }),
      git.exec(["fetch", "--no-write-fetch-head", "origin"]),
    ]),
  );
  expect(repository.git("worktree", "list").split("\n")).toHaveLength(17);
});

it("registers nothing for a commit that is missing", async () => {
  await expect(ensureWorktree(git, directory, { commit: "1".repeat(40) })).rejects.toThrow();
  expect(repository.git("worktree", "list").split("\n")).toHaveLength(1);
});

it("removes a worktree and keeps its branch", async () => {
  await ensureWorktree(git, directory, { branch: "fleet/a", commit });
  await removeWorktree(git, directory);
  await removeWorktree(git, directory);
  expect(existsSync(directory)).toBe(false);
  expect(repository.git("worktree", "list").split("\n")).toHaveLength(1);
  expect(repository.git("rev-parse", "fleet/a")).toBe(commit);
  await waitFor("the files to be deleted", () => readdirSync(join(gitDirOf(git), "fleet-trash")).length === 0);
});

it("neither removes nor takes over any other folder", async () => {
  writeFiles(directory, { "mine.txt": "mine\n" });
  await expect(removeWorktree(git, directory)).rejects.toThrow("is not a worktree");
  await expect(ensureWorktree(git, directory, { commit })).rejects.toThrow("is not a worktree");
  expect(readdirSync(directory)).toEqual(["mine.txt"]);
});

it("exports exactly a commit's files, and replaces them for another commit", async () => {
  await exportCommit(git, commit, directory);
  expect(readFileSync(join(directory, "a.txt"), "utf8")).toBe("a\n");
  await exportCommit(git, repository.push({ "a.txt": null, "b.txt": "b\n", ".gitattributes": "b.txt export-ignore\n" }), directory);
  expect(readdirSync(directory)).toEqual([".gitattributes", "b.txt"]);
  expect(repository.git("status", "--short")).toBe("");
});
