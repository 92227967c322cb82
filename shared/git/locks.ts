import { existsSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

/** A live git holds the lock of a ref or of the config for milliseconds. */
const STALE_MS = 1000;
/** No agent can write in these, so nothing there is a planted link. */
const REF_FOLDERS = ["refs/fleet", "refs/remotes"];

async function locksIn(folder: string, recursive: boolean): Promise<string[]> {
  const names = existsSync(folder) ? await readdir(folder, { recursive }) : [];
  return names.filter((name) => name.endsWith(".lock")).map((name) => join(folder, name));
}

/** Removes the locks that a killed git left on a repository's shared files. Git itself never does, and fails for as long as they stay. */
export async function clearStaleLocks(gitDir: string): Promise<void> {
  const locks = await Promise.all([locksIn(gitDir, false), ...REF_FOLDERS.map((folder) => locksIn(join(gitDir, folder), true))]);
  const madeAt = async (lock: string): Promise<number | undefined> => (await stat(lock).catch(() => undefined))?.ctimeMs;
  await Promise.all(
    locks.flat().map(async (lock) => {
      const before = await madeAt(lock);
      await delay(STALE_MS);
      if (before !== undefined && before === (await madeAt(lock))) await rm(lock, { force: true });
    }),
  );
}
