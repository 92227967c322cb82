import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import PQueue from "p-queue";
import type { AgentHost, CommandResult } from "../../../shared/agent/host.ts";
import type { Depot } from "../../../shared/git/depot.ts";
import { fileAt } from "../../../shared/git/history.ts";
import type { Git } from "../../../shared/git/run.ts";
import { seedSubmodules } from "../../../shared/git/submodules.ts";
import { discard } from "../../../shared/git/trash.ts";
import { adminFolder, attachWorktree, ensureWorktree } from "../../../shared/git/worktrees.ts";
import { type ProjectConfig, unknownProject } from "../../../shared/protocol/config.ts";
import { type CopiedFile, hashOf, recipeOf, secretsIn } from "../../../shared/runtime/copied-files.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Conversations } from "../conversations.ts";
import { setupFailure } from "../rules/messages.ts";
import { branchOf, hasPod, type PodSlot, refFolderOf, type Slot, type Slots } from "../slots.ts";
import { copiesIn, loadCopies, placeCopies, requireCopies } from "./copies.ts";
import { Ports } from "./ports.ts";
import { Site } from "./site.ts";
import { leftoversOf } from "./survey.ts";

const LFS = "git lfs checkout";

/** Fetches what could not be seeded. The ref marks where each submodule began, so that later commits stand out. */
const SUBMODULES = `
git submodule --quiet sync --recursive
git submodule --quiet update --init --checkout --recursive
status=$?
git submodule --quiet foreach --recursive '
  git update-ref refs/remotes/fleet/start HEAD
  if [ -d "$(git rev-parse --git-path lfs/objects)" ]; then ${LFS}; fi' && exit $status`;

/** Its message is whole: the command, its output and the next step. */
export class SetupError extends Error {}

/** Makes and removes the checkouts of slots. */
export class Checkouts {
  private readonly ports = new Ports();
  private readonly lanes = new Lanes();
  private readonly setups: PQueue;

  constructor(
    private readonly runtime: Runtime,
    private readonly agents: AgentHost,
    private readonly git: Git,
    private readonly depot: Depot,
    private readonly slots: Slots,
    private readonly conversations: Conversations,
  ) {
    this.setups = new PQueue({ concurrency: runtime.config().maxAgents });
  }

  /** After a restart: Pods keep their ports, and what served no Pod goes. */
  async recover(): Promise<void> {
    for (const slot of this.slots.all()) {
      if (!slot.pod)
        await this.remove(slot).catch((err: unknown) => this.runtime.log.warn({ err, slot: slot.id }, "could not remove a slot"));
      else if (slot.port !== null && !(await this.ports.hold(slot.port))) this.releasePorts(slot);
    }
  }

  siteOf(slot: Slot): Site {
    return new Site(slot, this.runtime, this.agents, this.git);
  }

  projectOf(name: string): ProjectConfig {
    const config = this.runtime.config();
    const project = config.projects[name];
    if (!project) throw new Error(unknownProject(config, name).message);
    return project;
  }

  /**
   * Resolves when the slot's checkout has everything and has passed `setup`. One made by an older recipe is made again.
   * `startAgent` is for a checkout that an agent will have: it can start while Fleet notes what `setup` has left.
   */
  furnish(slot: Slot, signal: AbortSignal, startAgent?: () => Promise<void>): Promise<void> {
    return this.lanes.run(slot.id, async () => {
      signal.throwIfAborted();
      const site = this.siteOf(slot);
      const project = this.projectOf(slot.project);
      const copies = await loadCopies(this.runtime, slot.project, project);
      if (slot.port === null) this.slots.save(slot, { port: await this.ports.take() });

      const recipe = recipeOf(this.runtime.config(), project, copies);
      const whole = slot.furnishing !== null && existsSync(site.directory);
      if (whole && slot.occupied) {
        // The checkout may hold older values than the source does.
        const { copied } = slot.furnishing!;
        const given = (await copiesIn(site, Object.keys(copied))).filter(({ path, content }) => copied[path] === hashOf(content));
        return this.runtime.secrets.add(...secretsIn(given));
      }
      if (whole && slot.furnishing!.recipe === recipe) return;

      requireCopies(this.runtime, slot.project, project);
      if (slot.furnishing) this.slots.save(slot, { furnishing: null });
      await this.clear(site);
      await this.depot.obtain(slot.project, slot.commit);
      const branch = hasPod(slot) ? branchOf(slot) : undefined;
      await ensureWorktree(site.git, site.directory, { branch, commit: slot.commit });
      const { paths, gaps } = await this.fill(site, project, copies, signal);
      const copied = Object.fromEntries((await copiesIn(site, paths)).map(({ path, content }) => [path, hashOf(content)]));
      await startAgent?.();
      const leftovers = startAgent && project.setup ? await leftoversOf(site) : null;
      this.slots.save(slot, { furnishing: { recipe, detached: !branch, copied, leftovers, gaps } });
    });
  }

  /** Hands a furnished checkout to its Pod. */
  occupy(slot: PodSlot): Promise<void> {
    return this.lanes.run(slot.id, async () => {
      if (slot.occupied) return;
      const { git, directory } = this.siteOf(slot);
      if (slot.furnishing!.detached) await attachWorktree(git, directory, branchOf(slot), slot.commit);
      this.slots.save(slot, { occupied: true });
    });
  }

  /** On a host other than the Captain's, sets the refs that a Pod may be told to merge. */
  mirror(project: string, refs: Record<string, string>): Promise<void> {
    return this.lanes.run(`refs of ${project}`, async () => {
      for (const commit of Object.values(refs)) await this.depot.obtain(project, commit);
      const updates = Object.entries(refs).map(([ref, commit]) => `update ${ref}\0${commit}\0\0`);
      await this.git.at(this.runtime.home.checkout(project)).exec(["update-ref", "-z", "--stdin"], { input: updates.join("") });
    });
  }

  /** Gives a Pod whose folder is gone a bare one, through which its stash can still be reached. */
  restore(slot: PodSlot): Promise<void> {
    return this.lanes.run(slot.id, async () => {
      const site = this.siteOf(slot);
      if (slot.furnishing && existsSync(site.directory)) return;
      await this.clear(site);
      await ensureWorktree(site.git, site.directory, { branch: branchOf(slot), commit: slot.commit });
    });
  }

  releasePorts(slot: Slot): void {
    if (slot.port !== null) this.ports.release(slot.port);
    this.slots.save(slot, { port: null });
  }

  /** Deletes everything of the slot but a Pod's branch. The caller has made sure that it holds no work. */
  remove(slot: Slot): Promise<void> {
    return this.lanes.run(slot.id, async () => {
      const site = this.siteOf(slot);
      await this.clear(site);
      if (slot.occupied) await this.agents.forget(site.key);
      else if (hasPod(slot)) await site.git.exec(["update-ref", `refs/heads/${branchOf(slot)}`, slot.commit], { allow: [128] });
      if (slot.port !== null) this.ports.release(slot.port);
      slot.port = null;
      this.slots.delete(slot);
    });
  }

  /** The folder is this slot's by its path. `removeWorktree` would refuse one whose link a failed `setup` has damaged. */
  private async clear({ slot, directory, gitDir, key }: Site): Promise<void> {
    await this.conversations.close(slot);
    if (existsSync(gitDir)) await discard(gitDir, directory, adminFolder(gitDir, directory));
    else if (!slot.occupied) await rm(directory, { recursive: true, force: true });
    if (slot.occupied) return;
    await this.agents.forget(key);
    for (const folder of [gitDir, join(gitDir, "logs")]) await rm(join(folder, refFolderOf(slot)), { recursive: true, force: true });
  }

  private async fill(
    site: Site,
    project: ProjectConfig,
    copies: CopiedFile[],
    signal: AbortSignal,
  ): Promise<{ paths: string[]; gaps: string }> {
    const { slot, git, gitDir, directory } = site;
    await seedSubmodules(git.at(directory), gitDir);
    const paths = await placeCopies(site, copies);

    // From here on, the checkout is in the hands of code that agents wrote.
    const gaps: string[] = [];
    const steps = [...(existsSync(join(directory, ".gitmodules")) ? [SUBMODULES] : []), ...(site.usesLfs ? [LFS] : [])];
    for (const step of steps) {
      // Submodule commands write git's config, which only the sandbox makes private.
      const config = this.runtime.config().sandbox ? directory : gitDir;
      const { code, output } = await this.lanes.run(config, () => site.run(step, signal));
      if (code !== 0) gaps.push(output.trim());
    }
    const pointers = this.runtime.clustered && !site.usesLfs && (await fileAt(git, slot.commit, ".gitattributes"))?.includes("filter=lfs");
    if (pointers) gaps.push("This host has no LFS content, so LFS files are pointers.");

    const { setup } = project;
    if (setup) {
      const result = await this.runSetup(site, setup, signal);
      if (result.code !== 0) throw new SetupError(setupFailure(slot.project, setup, result, gaps.join("\n")));
    }
    return { paths, gaps: gaps.join("\n") };
  }

  /** A signal given to the queue would also end the wait for a command that is still being killed. */
  private runSetup(site: Site, setup: string, signal: AbortSignal): Promise<CommandResult> {
    signal.throwIfAborted();
    const queued = new AbortController();
    const leave = (): void => queued.abort(signal.reason);
    signal.addEventListener("abort", leave);
    const run = (): Promise<CommandResult> => {
      signal.removeEventListener("abort", leave);
      return site.run(setup, signal);
    };
    return this.setups.add(run, { priority: site.slot.pod ? 1 : 0, signal: queued.signal });
  }
}
