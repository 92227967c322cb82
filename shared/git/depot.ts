import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { z } from "zod";
import type { Files } from "../bus/files.ts";
import { Commit } from "../protocol/names.ts";
import { FORMAT } from "../protocol/subjects.ts";
import { randomId } from "../runtime/ids.ts";
import { Lanes } from "../runtime/lanes.ts";
import type { Runtime } from "../runtime/service.ts";
import { isAncestor } from "./history.ts";
import { type Environment, Git } from "./run.ts";
import { draftPath } from "./trash.ts";
import { gitDirOf } from "./worktrees.ts";

/** The commit whose whole history this host last shared. */
const ANCHOR = "refs/fleet/anchor";
const COMMITS_PER_ANCHOR = 1000;

/** Written after its bundle, so a commit that has a label can be had. Two hosts may share one commit at once, so bundles have names of their own. */
const Label = z.object({ v: z.literal(FORMAT), since: Commit.nullable(), bundle: z.string().nullable() });

/**
 * Carries commits between hosts, as git bundles in the bus's file store. A bundle holds what a commit has beyond one
 * that was shared before it. A fleet on one host shares one clone per project, so there both methods do nothing.
 */
export class Depot {
  private readonly lanes = new Lanes();
  private readonly files: Files;

  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "home" | "clustered">,
    private readonly env: Environment,
  ) {
    this.files = runtime.bus.files;
  }

  /** Makes a commit outlive this host. `since` is a related commit that this host also has, such as the round's base. */
  async share(project: string, commit: string, since?: string): Promise<void> {
    if (!this.runtime.clustered || (await this.labelOf(project, commit))) return;
    const git = this.gitOf(project);
    if (since === commit) since = undefined;
    since ??= await this.anchorFor(git, commit);
    if (since) await this.share(project, since);

    await this.lanes.run(`${project} ${commit}`, async () => {
      if (await this.labelOf(project, commit)) return;
      const bundle = since && (await isAncestor(git, commit, since)) ? null : `${labelName(project, commit)}-${randomId()}.bundle`;
      if (bundle) {
        const [file, ref] = [await draftPath(gitDirOf(git)), refOf(commit)];
        await git.exec(["update-ref", ref, commit]);
        await git.exec(["bundle", "create", "--quiet", file, ref, ...(since ? [`^${since}`] : [])]);
        await this.files.putFile(bundle, file).finally(() => rm(file));
      }
      await this.files.put(labelName(project, commit), Buffer.from(JSON.stringify({ v: FORMAT, since: since ?? null, bundle })));
      if (!since) await git.exec(["update-ref", ANCHOR, commit]);
    });
  }

  /** Makes sure that this host's clone has a shared commit. A host without the clone gets an empty one first. */
  async obtain(project: string, commit: string): Promise<void> {
    if (!this.runtime.clustered) return;
    const git = this.gitOf(project);
    await this.lanes.run(project, async () => {
      if (!existsSync(gitDirOf(git))) await create(git);
      await this.unbundle(git, project, commit);
    });
  }

  private async unbundle(git: Git, project: string, commit: string): Promise<void> {
    if (await git.resolve(`${commit}^{commit}`)) return;
    const label = await this.labelOf(project, commit);
    if (!label) throw new Error(`No host has shared the commit ${commit} of ${project}.`);
    const { since, bundle } = label;
    if (since) await this.unbundle(git, project, since);
    if (!bundle) return;
    const file = await draftPath(gitDirOf(git));
    await this.files.getFile(bundle, file);
    await git.exec(["bundle", "unbundle", file]).finally(() => rm(file));
    await git.exec(["update-ref", refOf(commit), commit]);
  }

  private async labelOf(project: string, commit: string): Promise<z.infer<typeof Label> | null> {
    const stored = await this.files.get(labelName(project, commit));
    return stored && Label.parse(JSON.parse(Buffer.from(stored).toString()));
  }

  /** Bundling from an anchor, and not from the last bundle, keeps the chain that a new host must fetch short. */
  private async anchorFor(git: Git, commit: string): Promise<string | undefined> {
    const anchor = await git.resolve(ANCHOR);
    if (!anchor || anchor === commit) return undefined;
    return Number(await git.text(["rev-list", "--count", commit, `^${anchor}`])) < COMMITS_PER_ANCHOR ? anchor : undefined;
  }

  private gitOf(project: string): Git {
    return new Git(this.runtime.home.checkout(project), this.env);
  }
}

const labelName = (project: string, commit: string): string => `git/${project}/${commit}`;
const refOf = (commit: string): string => `refs/fleet/shared/${commit}`;

/** Set up as a clone is, so that a Captain that later moves to this host can take it over. */
async function create(git: Git): Promise<void> {
  const draft = git.at(`${git.directory}.${randomId()}`);
  await mkdir(draft.directory, { recursive: true });
  await draft.exec(["init", "--quiet"]);
  const settings = { "gc.packRefs": "false", "gc.auto": "0", "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*" };
  for (const setting of Object.entries(settings)) await draft.exec(["config", ...setting]);
  try {
    await rename(draft.directory, git.directory);
  } catch (error) {
    await rm(draft.directory, { recursive: true });
    // Another service of this host may have been quicker.
    if (!existsSync(gitDirOf(git))) throw error;
  }
}
