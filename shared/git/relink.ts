import { existsSync, lstatSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { adminFolder } from "./worktrees.ts";

/**
 * Mends the two absolute paths that tie a worktree to its repository, after both have moved. `git worktree repair` would
 * follow the old ones, and rewire the original if that is still there. Any other folder is left alone.
 */
export function relinkWorktree(gitDir: string, directory: string): void {
  const [admin, link] = [adminFolder(gitDir, directory), join(directory, ".git")];
  if (!lstatSync(directory).isDirectory() || !existsSync(admin)) return;
  for (const [file, content] of [
    [link, `gitdir: ${admin}\n`],
    [join(admin, "gitdir"), `${link}\n`],
  ] as const) {
    // An agent may have left a symbolic link in the file's place.
    if (lstatSync(file, { throwIfNoEntry: false })?.isFile()) {
      rmSync(file);
      writeFileSync(file, content);
    }
  }
}
