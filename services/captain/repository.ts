import { join } from "node:path";
import { rm } from "node:fs/promises";
import { Clone } from "../../shared/git/clone.ts";
import { Fence, type Tenure } from "../../shared/git/fence.ts";
import type { Environment, Git } from "../../shared/git/run.ts";
import { adminFolder, checkOut, ensureWorktree, gitDirOf, removeWorktree } from "../../shared/git/worktrees.ts";
import type { ProjectConfig } from "../../shared/protocol/config.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import type { Forge, Remote, Workbench } from "./forge/forge.ts";
import { emptyRemote, missingBase } from "./forge/refusals.ts";

export interface Place {
  directory: string;
  remote: Remote;
  env: Environment;
  tenure: Tenure;
  config(): ProjectConfig;
  verify: Workbench["verify"];
}

/** A project's clone and forge, in the hands of the Captain that holds its fence. */
export class Repository {
  readonly git: Git;
  readonly forge: Forge;
  private readonly lanes = new Lanes();
  /** Where this Captain has put each branch and integration worktree. */
  private readonly placed = new Map<string, string>();
  private defaultBranch: string | null = null;

  private constructor(
    readonly clone: Clone,
    readonly fence: Fence,
    private readonly place: Place,
  ) {
    this.git = clone.git;
    this.forge = place.remote.forge({
      git: clone.git,
      fetch: () => clone.fetch(),
      push: (...args) => fence.push(...args),
      verify: place.verify,
    });
  }

  static async open(place: Place): Promise<Repository> {
    const clone = await Clone.ensure(place.directory, place.remote, place.env);
    return new Repository(clone, await Fence.seize(clone, place.tenure), place);
  }

  get remote(): Remote {
    return this.place.remote;
  }

  async baseBranch(): Promise<string> {
    const branch = this.place.config().base ?? (this.defaultBranch ??= await this.clone.defaultBranch());
    if (branch === null) throw emptyRemote(this.remote);
    return branch;
  }

  /** The base branch's head, freshly fetched. */
  async fetchBase(): Promise<{ branch: string; commit: string; heads: Map<string, string> }> {
    const heads = await this.clone.fetch();
    if (heads.size === 0) throw emptyRemote(this.remote);
    const branch = await this.baseBranch();
    const commit = heads.get(branch);
    if (!commit) throw missingBase(this.remote, branch);
    return { branch, commit, heads };
  }

  /** Brings the default checkout up to date, and gives the base branch's head. */
  async refresh(): Promise<{ branch: string; commit: string }> {
    const base = await this.fetchBase();
    await this.clone.show(base.branch, base.commit);
    return base;
  }

  /** Makes a branch follow the ledger. `head` is asked at the last moment, so a slow caller cannot turn it back. */
  placeBranch(branch: string, head: () => string): Promise<void> {
    return this.lanes.run("refs", async () => {
      const commit = head();
      if (this.placed.get(branch) === commit) return;
      await this.fence.move(branch, commit);
      this.placed.set(branch, commit);
    });
  }

  /** Puts an integration worktree on a branch. No agent can write there, so git may run in it outside the sandbox. */
  placeWorktree(directory: string, branch: string, head: () => string): Promise<void> {
    return this.lanes.run(directory, async () => {
      await this.placeBranch(branch, head);
      const commit = this.placed.get(branch)!;
      const before = this.placed.get(directory);
      if (before === `${branch} ${commit}`) return;
      if (before !== undefined || !(await ensureWorktree(this.git, directory, { branch, commit }))) {
        const worktree = this.git.at(directory);
        for (const lock of before ? [] : ["index.lock", "HEAD.lock"])
          await rm(join(adminFolder(gitDirOf(this.git), directory), lock), { force: true });
        // Neither step moves the branch, which only the fence may do.
        if (!before?.startsWith(`${branch} `)) await worktree.exec(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
        // The branch rather than the commit, so that a Captain paused here cannot turn its successor's files back.
        await checkOut(worktree, `refs/heads/${branch}`);
      }
      this.placed.set(directory, `${branch} ${commit}`);
    });
  }

  removeWorktree(directory: string, branches: string[]): Promise<void> {
    return this.lanes.run(directory, async () => {
      for (const what of [directory, ...branches]) this.placed.delete(what);
      await removeWorktree(this.git, directory);
    });
  }
}
