import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Environment, Git } from "../../shared/git/run.ts";
import type { ProjectConfig } from "../../shared/protocol/config.ts";
import type { Remote } from "./forge/forge.ts";
import { emptyRemote, missingBase } from "./forge/refusals.ts";

/** Checks that a remote can be read and pushed to, without cloning it or changing it. */
export async function probe(remote: Remote, config: ProjectConfig, env: Environment): Promise<{ remote: string; base: string }> {
  const folder = await mkdtemp(join(tmpdir(), "fleet-probe-"));
  try {
    const git = new Git(folder, { ...env, ...(await remote.gitEnv()) });
    const refs = await git.text(["ls-remote", "--symref", "--", remote.url, "HEAD", "refs/heads/*"]);
    const base = config.base ?? /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(refs)?.[1];
    if (!base) throw emptyRemote(remote);
    if (!`${refs}\n`.includes(`\trefs/heads/${base}\n`)) throw missingBase(remote, base);
    await git.exec(["init", "--quiet", "--bare"]);
    const commit = await git.text(["commit-tree", await git.text(["mktree"], { input: "" })], { input: "probe" });
    await git.exec(["push", "--dry-run", "--", remote.url, `${commit}:refs/heads/${config.branchPrefix}probe`]);
    return { remote: remote.url, base };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
