import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Git } from "./run.ts";
import { PLAIN_CHECKOUT } from "./worktrees.ts";

const LOCAL_ONLY = { ...PLAIN_CHECKOUT, GIT_ALLOW_PROTOCOL: "file" };

const asEnvironment = (settings: Record<string, string>): Record<string, string> =>
  Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(Object.keys(settings).length)],
    ...Object.entries(settings).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]) as Record<string, string>;

/**
 * Fills a new worktree's submodules from the copies in `sourceGitDir`, with no network and no change to shared config.
 * One that has no copy, or whose commit is not in it, is passed over.
 */
export async function seedSubmodules(worktree: Git, sourceGitDir: string): Promise<void> {
  if (!existsSync(join(worktree.directory, ".gitmodules"))) return;
  const list = await worktree.text(["config", "-z", "--blob", "HEAD:.gitmodules", "--get-regexp", "^submodule\\..*\\.path$"], {
    allow: [1, 128],
  });
  for (const [, name, path] of list.matchAll(/submodule\.([^\n]+)\.path\n([^\0]+)\0/g) as Iterable<[string, string, string]>) {
    const source = join(sourceGitDir, "modules", name);
    if (`${name}/${path}`.split("/").includes("..") || !existsSync(join(source, "HEAD"))) continue;
    const commit = await worktree.resolve(`HEAD:${path}`);
    if (
      !commit ||
      (await worktree.exec(["cat-file", "-e", commit], { env: { GIT_OBJECT_DIRECTORY: join(source, "objects") }, allow: [1] })).code
    )
      continue;
    // A URL, because a clone from a plain path would share its object files by hard link.
    const settings = { [`submodule.${name}.url`]: pathToFileURL(source).href, [`submodule.${name}.active`]: "true" };
    const env = { ...LOCAL_ONLY, ...asEnvironment(settings), GIT_LITERAL_PATHSPECS: "1" };
    const { code } = await worktree.exec(["submodule", "update", "--checkout", "--no-recommend-shallow", "--", path], {
      env,
      allow: [1, 128],
    });
    const submodule = worktree.at(join(worktree.directory, path));
    if (code !== 0 || !existsSync(join(submodule.directory, ".git"))) continue;
    const lfs = join(source, "lfs", "objects");
    if (existsSync(lfs))
      await cp(lfs, join(await submodule.text(["rev-parse", "--absolute-git-dir"]), "lfs", "objects"), { recursive: true });
    await seedSubmodules(submodule, source);
  }
}
