import { execFile } from "node:child_process";
import { mkdir, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { randomId } from "../runtime/ids.ts";
import { Lanes } from "../runtime/lanes.ts";

/** Some tools, such as Go's, leave folders that their owner may not write. */
const DELETE = 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }';

const lanes = new Lanes();

/** A folder on the repository's file system, so that a rename into it is atomic. */
async function folderIn(gitDir: string, name: string): Promise<string> {
  await mkdir(join(gitDir, name), { recursive: true });
  return join(gitDir, name);
}

/** An unused path at which to build something before renaming it into place. */
export const draftPath = async (gitDir: string): Promise<string> => join(await folderIn(gitDir, "fleet-drafts"), randomId());

/** Takes paths away at once and deletes them in the background, along with whatever a killed process left. */
export async function discard(gitDir: string, ...paths: string[]): Promise<void> {
  const trash = await folderIn(gitDir, "fleet-trash");
  let moved = false;
  for (const path of paths) {
    try {
      await rename(path, join(trash, randomId()));
      moved = true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
  }
  if (!moved) return;
  const empty = async (): Promise<void> => {
    const names = await readdir(trash);
    if (names.length > 0) await promisify(execFile)("sh", ["-c", DELETE, "sh", ...names], { cwd: trash });
  };
  // What cannot be deleted now is tried again by the next call.
  lanes.run(trash, empty).catch(() => {});
}
