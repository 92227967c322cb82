import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { digest } from "../runtime/ids.ts";
import { Lanes } from "../runtime/lanes.ts";
import type { Environment, Git } from "./run.ts";
import { discard, draftPath } from "./trash.ts";

/** A commit can name any LFS server, so nothing is downloaded outside the sandbox. */
export const LFS_POINTERS = { GIT_LFS_SKIP_SMUDGE: "1" };

/** The user's own filters must not run on files that agents wrote, and their line endings would look like changes in the sandbox. */
export const PLAIN_CHECKOUT = { ...LFS_POINTERS, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

const lanes = new Lanes();

export const gitDirOf = (git: Git): string => join(git.directory, ".git");

/** Where git keeps a worktree's HEAD and index. It follows from the path alone, since an agent can rewrite the files that link the two. */
export const adminFolder = (gitDir: string, directory: string): string => join(gitDir, "worktrees", `w${digest(basename(directory))}`);

/** Sets a worktree's files and index to a commit, and moves no ref. */
export async function checkOut(worktree: Git, commit: string, env?: Environment): Promise<void> {
  await worktree.exec(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit], { env: { ...PLAIN_CHECKOUT, ...env } });
}

const linkTo = (git: Git, directory: string): string => `gitdir: ${adminFolder(gitDirOf(git), directory)}\n`;

/** Whether this is a real folder that links to its own place in this repository. Runs no git. */
export function isWorktreeOf(git: Git, directory: string): boolean {
  const link = join(directory, ".git");
  return (
    lstatSync(directory, { throwIfNoEntry: false })?.isDirectory() === true &&
    lstatSync(link, { throwIfNoEntry: false })?.isFile() === true &&
    readFileSync(link, "utf8") === linkTo(git, directory)
  );
}

function confirm(git: Git, directory: string): void {
  const stats = lstatSync(directory, { throwIfNoEntry: false });
  if (!stats || (stats.isDirectory() && readdirSync(directory).length === 0) || isWorktreeOf(git, directory)) return;
  throw new Error(`${directory} is not a worktree of ${git.directory}, so Fleet leaves it alone. Move it away and try again.`);
}

/**
 * Writes the files of gitrepository-layout(5), and shows them to git with one rename. `git worktree add` writes them in
 * place, and any other git command that lists worktrees at that moment (a fetch, an agent's rebase) fails.
 */
async function register(git: Git, directory: string, head: string): Promise<void> {
  const gitDir = gitDirOf(git);
  const admin = adminFolder(gitDir, directory);
  const draft = await draftPath(gitDir);
  await Promise.all([draft, directory, dirname(admin)].map((folder) => mkdir(folder, { recursive: true })));
  const files = { HEAD: `${head}\n`, commondir: "../..\n", gitdir: `${join(directory, ".git")}\n`, link: linkTo(git, directory) };
  await Promise.all(Object.entries(files).map(([name, content]) => writeFile(join(draft, name), content)));
  await discard(gitDir, admin);
  await rename(join(draft, "link"), join(directory, ".git"));
  await rename(draft, admin);
}

/**
 * Makes a worktree on `branch`, or detached at `commit`. The branch is created at `commit` only if it is missing. A whole
 * worktree is left as it is; a half-made or deleted one is made again. Folder names must differ within a repository.
 * Gives whether it was made.
 */
export function ensureWorktree(git: Git, directory: string, { branch, commit }: { branch?: string; commit: string }): Promise<boolean> {
  return lanes.run(directory, async () => {
    confirm(git, directory);
    const ref = branch && `refs/heads/${branch}`;
    // Creating fails when the branch exists, which is the one failure that is fine.
    if (ref)
      await git.exec(["update-ref", ref, commit, ""]).catch(async (error: unknown) => (await git.resolve(ref)) ?? Promise.reject(error));
    // Git writes the index after the last file.
    if (isWorktreeOf(git, directory) && existsSync(join(adminFolder(gitDirOf(git), directory), "index"))) return false;
    // A HEAD that names a missing commit would break every fetch of the repository.
    await register(
      git,
      directory,
      ref ? `ref: ${ref}` : await git.text(["rev-parse", "--verify", "--end-of-options", `${commit}^{commit}`]),
    );
    await checkOut(git.at(directory), "HEAD");
    return true;
  });
}

/**
 * Puts a worktree that is detached at `commit` on a new branch there. It runs no git, so it is quick, and safe in a worktree that
 * a sandbox has written to: a rename follows no link.
 */
export async function attachWorktree(git: Git, directory: string, branch: string, commit: string): Promise<void> {
  const gitDir = gitDirOf(git);
  const draft = await draftPath(gitDir);
  const ref = `refs/heads/${branch}`;
  mkdirSync(dirname(join(gitDir, ref)), { recursive: true });
  for (const [file, content] of [
    [join(gitDir, ref), commit],
    [join(adminFolder(gitDir, directory), "HEAD"), `ref: ${ref}`],
  ] as const) {
    writeFileSync(draft, `${content}\n`);
    renameSync(draft, file);
  }
}

/** Removes a worktree with whatever is in it, and keeps its branch. Throws for a folder that is anything else. */
export function removeWorktree(git: Git, directory: string): Promise<void> {
  return lanes.run(directory, async () => {
    confirm(git, directory);
    if (existsSync(gitDirOf(git))) await discard(gitDirOf(git), directory, adminFolder(gitDirOf(git), directory));
  });
}

/** Makes `directory` a plain copy of the commit's files. The file `<directory>.commit` says which commit it holds. */
export function exportCommit(git: Git, commit: string, directory: string): Promise<void> {
  return lanes.run(directory, async () => {
    const label = `${directory}.commit`;
    if (existsSync(directory) && existsSync(label) && readFileSync(label, "utf8") === commit) return;
    const gitDir = gitDirOf(git);
    const draft = await draftPath(gitDir);
    const files = join(draft, "files");
    await Promise.all([files, dirname(directory)].map((folder) => mkdir(folder, { recursive: true })));
    try {
      await checkOut(git.at(files), commit, { GIT_DIR: gitDir, GIT_WORK_TREE: files, GIT_INDEX_FILE: join(draft, "index") });
      await rm(label, { force: true });
      await discard(gitDir, directory);
      await rename(files, directory);
      await writeFile(label, commit);
    } finally {
      await discard(gitDir, draft);
    }
  });
}
