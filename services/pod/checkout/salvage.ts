import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { commitTree } from "../../../shared/git/history.ts";
import { adminFolder, isWorktreeOf } from "../../../shared/git/worktrees.ts";
import { hashOf } from "../../../shared/runtime/copied-files.ts";
import { type Findings, unsavable } from "../rules/work.ts";
import { copiesIn } from "./copies.ts";
import type { Site } from "./site.ts";
import { survey, uncommittedPaths } from "./survey.ts";

const GITLINK = /:\d+ 160000 [^\0]+\0([^\0]+)\0/g;

/** Looks for work in a checkout in which nothing is running. Throws when it cannot be sure. */
export async function examine(site: Site, branch: string, sharedStash: boolean): Promise<Findings> {
  const { git, gitDir, directory, slot } = site;
  if (!isWorktreeOf(git, directory) || !existsSync(adminFolder(gitDir, directory)))
    throw new Error("The folder is no longer this Pod's worktree. Move it away, then run `fleet gc` again.");
  const state = await survey(site, { branch, strict: true, sharedStash });
  const copied = slot.furnishing?.copied ?? {};
  const [uncommitted, copies, stranded] = await Promise.all([
    uncommittedPaths(site, state),
    copiesIn(site, Object.keys(copied)),
    git.text(["rev-list", "-1", state.head, "--not", "--branches", "--remotes"]),
  ]);
  const changedCopies = copies.filter(({ path, content }) => hashOf(content) !== copied[path]).map(({ path }) => path);
  return { ...state, uncommitted, changedCopies, stranded: stranded !== "" };
}

/**
 * Points `ref` at a commit of the checkout's files, whose parents are HEAD, the index and each stash. Changed `copy` files
 * go to `folder`, since they must not enter a commit. Throws, having saved nothing, if some of the work cannot be saved.
 */
export async function save(site: Site, found: Findings, ref: string, folder: string): Promise<void> {
  const { git } = site;
  const { head, tree, staged, stashes } = found;
  const moved = [...(await git.text(["diff-tree", "-r", "-z", "--ignore-submodules=none", head, tree])).matchAll(GITLINK)].map(
    ([, path]) => path!,
  );
  const foreign = new Set([
    ...found.dirtySubmodules,
    ...found.aheadSubmodules,
    ...moved.filter((path) => !found.submodules.includes(path)),
  ]);
  if (foreign.size > 0) throw new Error(unsavable([...foreign]));

  for (const { path, content } of await copiesIn(site, found.changedCopies)) {
    await mkdir(dirname(join(folder, path)), { recursive: true, mode: 0o700 });
    await writeFile(join(folder, path), content, { mode: 0o600, flush: true });
  }
  const index = staged && staged !== tree ? [await commitTree(git, staged, [head], "Staged changes")] : [];
  const earlier = await git.resolve(ref);
  const parents = [head, ...index, ...stashes, ...(earlier ? [earlier] : [])];
  const commit = await commitTree(git, tree, [...new Set(parents)], `Work left in the checkout of ${site.slot.pod?.name}`);
  // Every object must be there before the only other copy goes.
  await git.exec(["rev-list", "--objects", "--quiet", commit, "--not", "--branches", "--remotes"]);
  await git.exec(["update-ref", ref, commit]);
}
