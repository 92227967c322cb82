import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { PodSpec } from "../../shared/protocol/calls.ts";
import { Commit, Name } from "../../shared/protocol/names.ts";
import { FORMAT } from "../../shared/protocol/subjects.ts";
import { randomId } from "../../shared/runtime/ids.ts";
import type { Runtime } from "../../shared/runtime/service.ts";

/** What Fleet itself put in a checkout, and so is not the Pod's work. */
export const Furnishing = z.object({
  /** See `recipeOf`. */
  recipe: z.string(),
  /** A spare is made before its branch has a name. */
  detached: z.boolean(),
  /** The hashes of the `copy` files, by path. */
  copied: z.record(z.string(), z.string()),
  /** The commit that `setup` ran on and the tree that it left, if they differ. */
  leftovers: z.object({ commit: Commit, tree: Commit }).nullable(),
  /** What could not be checked out. */
  gaps: z.string(),
});
export type Furnishing = z.infer<typeof Furnishing>;

/** A folder, a ref folder, a private home and a port range. One without a Pod is a spare, or serves one `verify`. */
export const Slot = z.object({
  format: z.literal(FORMAT),
  id: Name,
  project: Name,
  /** Null for `verify`. */
  mission: Name.nullable(),
  commit: Commit,
  branchPrefix: z.string(),
  pod: PodSpec.nullable(),
  port: z.number().nullable(),
  furnishing: Furnishing.nullable(),
  /** Once an agent has had the checkout, it may hold work. Until then it can be thrown away and made again. */
  occupied: z.boolean(),
  /** Why the checkout outlived its Pod. */
  kept: z.string().nullable(),
});
export type Slot = z.infer<typeof Slot>;
export type PodSlot = Slot & { pod: PodSpec };

export const refFolderOf = ({ branchPrefix, id }: Slot): string => `refs/heads/${branchPrefix}pods/${id}`;
export const branchOf = ({ branchPrefix, id, pod }: PodSlot): string => `${branchPrefix}pods/${id}/${pod.name}`;
export const hasPod = (slot: Slot): slot is PodSlot => slot.pod !== null;

/** This host's slots, one file each. They describe its own disk, so they are kept on it. */
export class Slots {
  private readonly slots = new Map<string, Slot>();
  private readonly folder: string;

  constructor({ home, log }: Pick<Runtime, "home" | "log">) {
    this.folder = home.path("slots");
    mkdirSync(this.folder, { recursive: true });
    for (const file of readdirSync(this.folder).filter((name) => name.endsWith(".json"))) {
      try {
        const slot = Slot.parse(JSON.parse(readFileSync(join(this.folder, file), "utf8")));
        this.slots.set(slot.id, slot);
      } catch (err) {
        log.error({ err, file }, "skipped an unreadable slot; its checkout is left alone");
      }
    }
  }

  all(): Slot[] {
    return [...this.slots.values()];
  }

  /** The slots of Pods that have not been retired. */
  live(): PodSlot[] {
    return this.all()
      .filter(hasPod)
      .filter(({ kept }) => kept === null);
  }

  kept(): PodSlot[] {
    return this.all()
      .filter(hasPod)
      .filter(({ kept }) => kept !== null);
  }

  has({ id }: Slot): boolean {
    return this.slots.has(id);
  }

  ofPod(id: string): PodSlot | undefined {
    return this.live().find(({ pod }) => pod.id === id);
  }

  /** A new slot, not yet on disk. */
  create(project: string, mission: string | null, commit: string, branchPrefix: string): Slot {
    const empty = { pod: null, port: null, furnishing: null, occupied: false, kept: null };
    const slot: Slot = { format: FORMAT, id: randomId(), project, mission, commit, branchPrefix, ...empty };
    this.slots.set(slot.id, slot);
    return slot;
  }

  /** The change survives a kill once this returns, and a power cut a moment later: a spawn does not wait for the disk. */
  save(slot: Slot, change: Partial<Slot>): void {
    const file = this.fileOf(slot);
    if (this.has(slot)) {
      writeFileSync(`${file}.new`, JSON.stringify({ ...slot, ...change }), { mode: 0o600 });
      renameSync(`${file}.new`, file);
      // The slot may be gone by then.
      open(file)
        .then((handle) => handle.sync().finally(() => handle.close()))
        .catch(() => {});
    }
    Object.assign(slot, change);
  }

  delete(slot: Slot): void {
    rmSync(this.fileOf(slot), { force: true });
    this.slots.delete(slot.id);
  }

  private fileOf({ id }: Slot): string {
    return join(this.folder, `${id}.json`);
  }
}
