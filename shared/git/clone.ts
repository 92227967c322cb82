import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { randomId } from "../runtime/ids.ts";
import { Lanes } from "../runtime/lanes.ts";
import { fileAt } from "./history.ts";
import { clearStaleLocks } from "./locks.ts";
import { type Environment, Git } from "./run.ts";
import { gitDirOf, LFS_POINTERS } from "./worktrees.ts";

export interface Origin {
  url: string;
  /** Whether `url` is a folder on this host. */
  local: boolean;
  gitEnv(): Promise<Environment>;
}

const TRACKING = "refs/remotes/origin/";

/** A project's default checkout: Fleet's own clone, which stays on the base branch. */
export class Clone {
  private readonly lanes = new Lanes();
  private nextFetch?: Promise<Map<string, string>>;
  private shown?: string;

  private constructor(
    readonly git: Git,
    readonly origin: Origin,
  ) {}

  static async ensure(directory: string, origin: Origin, env: Environment): Promise<Clone> {
    const git = new Git(directory, { ...env, ...LFS_POINTERS });
    await clearStaleLocks(gitDirOf(git));
    if (existsSync(gitDirOf(git))) await git.exec(["config", "remote.origin.url", origin.url]);
    else await create(git, origin);
    return new Clone(git, origin);
  }

  /** Talks to the remote, one exchange at a time: git's own locks fail rather than wait. */
  exchange<T>(job: (env: Environment) => Promise<T>): Promise<T> {
    return this.lanes.run("remote", async () => job(await this.origin.gitEnv()));
  }

  /** The heads of the remote's branches, as of a fetch that starts after this call. Callers that wait share one. */
  fetch(): Promise<Map<string, string>> {
    return (this.nextFetch ??= this.lanes.run("remote", async () => {
      this.nextFetch = undefined;
      await this.git.exec(["fetch", "--quiet", "--prune", "--no-recurse-submodules", "--no-write-fetch-head", "origin"], {
        env: await this.origin.gitEnv(),
      });
      const refs = await this.git.lines(["for-each-ref", "--format=%(objectname) %(refname)", TRACKING]);
      const heads = new Map(refs.map((line) => [line.slice(line.indexOf(" ") + 1 + TRACKING.length), line.slice(0, line.indexOf(" "))]));
      // Callers keep ids, and a slice would keep the whole listing in memory with each.
      return structuredClone(heads);
    }));
  }

  /** The remote's default branch when it was first seen, or null if it has no commits. */
  async defaultBranch(): Promise<string | null> {
    const read = (): Promise<string> => this.git.text(["symbolic-ref", "--quiet", `${TRACKING}HEAD`], { allow: [1] });
    let ref = await read();
    if (!ref || !(await this.git.resolve(ref))) {
      await this.fetch();
      await this.exchange((env) => this.git.exec(["remote", "set-head", "origin", "--auto"], { env, allow: [1] }));
      ref = await read();
    }
    return ref ? ref.slice(TRACKING.length) : null;
  }

  /** Brings the checkout to a commit of the base branch, with the submodules and LFS objects that Pods will need. */
  show(branch: string, commit: string): Promise<void> {
    return this.exchange(async (env) => {
      if (this.shown === `${branch} ${commit}`) return;
      await Promise.all(["index.lock", `refs/heads/${branch}.lock`].map((lock) => this.unlock(lock)));
      await this.git.exec(["checkout", "--quiet", "--force", "-B", branch, commit]);
      if (existsSync(join(this.git.directory, ".gitmodules"))) {
        // Only a repository that is itself on this host may name submodules on it.
        const local = this.origin.local ? ["-c", "protocol.file.allow=always"] : [];
        await this.git.exec([...local, "submodule", "update", "--init", "--recursive", "--force"], { env });
      }
      if (await this.usesLfs(commit)) await this.git.exec(["lfs", "fetch", "origin", commit], { env });
      this.shown = `${branch} ${commit}`;
    });
  }

  async usesLfs(commit: string): Promise<boolean> {
    return (
      existsSync(join(gitDirOf(this.git), "lfs/objects")) ||
      ((await fileAt(this.git, commit, ".gitattributes")) ?? "").includes("filter=lfs")
    );
  }

  /** Removes a lock that a killed git left. Only for files that the caller alone writes. */
  unlock(path: string): Promise<void> {
    return rm(join(gitDirOf(this.git), path), { force: true });
  }
}

async function create({ directory, env }: Git, origin: Origin): Promise<void> {
  // The git of a Captain that was killed or paused may still be writing to its own draft, or deleting it.
  const draft = `${directory}.new-${randomId()}`;
  await mkdir(dirname(directory), { recursive: true });
  const { simpleGit } = await import("simple-git");
  const all = { ...env, ...(await origin.gitEnv()) };
  // No hard links, since Pods can write objects. No packed refs, since sandboxes mount ref folders.
  const options = ["--no-local", "--no-checkout", "--quiet", "--origin=origin", "--config=gc.packRefs=false", "--config=gc.auto=0"];
  try {
    // The environment is the owner's own, with whatever ssh and credential settings their git needs.
    await simpleGit({
      baseDir: dirname(directory),
      allowEnvironment: Object.keys(all),
      allowConfig: ["gc.packRefs"],
      unsafe: { allowUnsafeConfigEnvCount: true, allowUnsafeCredentialHelper: true },
    })
      .env(all)
      .clone(origin.url, draft, options);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    throw new Error(
      `Cannot clone ${origin.url}: ${(error as Error).message.trim()}\nCheck the project's source in fleet.yaml, and run \`fleet doctor\`.`,
      { cause: error },
    );
  }
  await rename(draft, directory);
  // No other draft can take the checkout's place now.
  const drafts = (await readdir(dirname(directory))).filter((name) => name.startsWith(`${basename(directory)}.new`));
  await Promise.allSettled(drafts.map((name) => rm(join(dirname(directory), name), { recursive: true, force: true })));
}
