import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Depot } from "../../shared/git/depot.ts";
import type { Git } from "../../shared/git/run.ts";
import { exportCommit } from "../../shared/git/worktrees.ts";
import type { Sibling } from "../../shared/protocol/calls.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { SiblingCopy } from "./rules/messages.ts";
import type { Slots } from "./slots.ts";

/** Copies of what a mission's projects have delivered. Its Pods see the whole folder, so a new delivery needs no restart. */
export class Siblings {
  private readonly lanes = new Lanes();

  constructor(
    private readonly runtime: Runtime,
    private readonly git: Git,
    private readonly depot: Depot,
    private readonly slots: Slots,
  ) {}

  folderOf(mission: string): string {
    return this.runtime.home.path("delivered", mission);
  }

  provide(mission: string, siblings: Sibling[]): Promise<SiblingCopy[]> {
    const { home, log } = this.runtime;
    const copy = async ({ project, commit }: Sibling): Promise<SiblingCopy> => {
      const directory = home.path("delivered", mission, project);
      try {
        await this.depot.obtain(project, commit);
        await exportCommit(this.git.at(home.checkout(project)), commit, directory);
        return { project, commit, directory };
      } catch (err) {
        log.warn({ err, mission, project }, "could not export a delivered commit");
        return { project, commit, directory: null };
      }
    };
    return this.lanes.run(mission, async () => {
      mkdirSync(this.folderOf(mission), { recursive: true });
      return Promise.all(siblings.map(copy));
    });
  }

  /** Deletes the copies once the mission has no working Pod or spare on this host. Never rejects. */
  release(mission: string): Promise<void> {
    return this.lanes
      .run(mission, async () => {
        const needed = this.slots.all().some((slot) => slot.mission === mission && slot.kept === null);
        if (!needed) await rm(this.folderOf(mission), { recursive: true, force: true });
      })
      .catch((err: unknown) => this.runtime.log.warn({ err, mission }, "could not delete delivered copies"));
  }

  async recover(): Promise<void> {
    const folder = this.runtime.home.path("delivered");
    if (existsSync(folder)) await Promise.all(readdirSync(folder).map((mission) => this.release(mission)));
  }
}
