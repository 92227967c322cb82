import type { CallInput, CallOutput, KeptCheckout, PodSpec } from "../../shared/protocol/calls.ts";
import { causeOf } from "../../shared/protocol/refusal.ts";
import type { Placement } from "../../shared/protocol/sortie.ts";
import { NO_USAGE } from "../../shared/protocol/usage.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import { examine, save } from "./checkout/salvage.ts";
import { type Findings, workIn } from "./rules/work.ts";
import { branchOf, hasPod, type PodSlot, type Slots } from "./slots.ts";
import { type Facilities, INTERRUPTED, Worker } from "./worker.ts";

/** The Pods of this host, from placement to the removal of their checkouts. */
export class Pods {
  private readonly workers = new Map<string, Worker>();
  private readonly retiring = new Set<string>();
  private readonly lanes = new Lanes();

  constructor(
    private readonly slots: Slots,
    private readonly facilities: Facilities,
  ) {}

  async place(pod: PodSpec): Promise<Placement> {
    const { runtime, checkouts, spares } = this.facilities;
    const { branchPrefix } = checkouts.projectOf(pod.project);
    const slot =
      this.slots.ofPod(pod.id) ??
      spares.take(pod.mission, pod.project, pod.start, branchPrefix) ??
      this.slots.create(pod.project, pod.start, branchPrefix);
    await this.slots.save(slot, { pod: slot.pod ?? pod });
    return { host: runtime.host, branch: branchOf(slot as PodSlot), worktree: checkouts.siteOf(slot).directory };
  }

  async turn(request: CallInput<"pod", "turn">): Promise<CallOutput<"pod", "turn">> {
    const { id } = request.pod;
    const slot = this.slots.ofPod(id);
    if (!slot) {
      const message = "This host has no checkout for the Pod any more. Dismiss it and spawn another.";
      return { activity: request.known, outcome: { text: "", usage: NO_USAGE, failure: { kind: "failed", message } } };
    }
    if (slot.kept !== null || this.retiring.has(id)) return { activity: request.known, outcome: INTERRUPTED };
    if (!this.workers.has(id)) this.workers.set(id, new Worker(slot, this.facilities));
    return this.workers.get(id)!.turn(request);
  }

  async interrupt({ id }: PodSpec): Promise<void> {
    await this.workers.get(id)?.interrupt();
  }

  /** Gives the reason why the checkout was kept, if it was. */
  retire({ id, mission }: PodSpec): Promise<string | undefined> {
    const { runtime, checkouts, spares, siblings } = this.facilities;
    this.retiring.add(id);
    return this.lanes.run(id, async () => {
      const slot = this.slots.ofPod(id);
      try {
        if (!slot || slot.kept !== null) return slot?.kept ?? undefined;
        spares.interrupt(slot);
        await this.workers.get(id)?.close();
        this.workers.delete(id);
        const kept = await this.reclaim(slot).catch((error: unknown) => `Fleet cannot tell whether it holds work: ${causeOf(error)}`);
        if (kept !== undefined) {
          await this.slots.save(slot, { kept: runtime.secrets.redact(kept) });
          await checkouts.releasePorts(slot);
        }
        siblings.release(mission).catch((err: unknown) => runtime.log.warn({ err, mission }, "could not delete delivered copies"));
        return slot.kept ?? undefined;
      } finally {
        this.retiring.delete(id);
      }
    });
  }

  async gc(remove: boolean): Promise<KeptCheckout[]> {
    const kept = this.slots.all().filter((slot): slot is PodSlot => hasPod(slot) && slot.kept !== null);
    const list: KeptCheckout[] = [];
    for (const slot of kept) {
      const { project, mission, name, id } = slot.pod;
      const worktree = this.facilities.checkouts.siteOf(slot).directory;
      const result = remove ? await this.lanes.run(id, () => this.collect(slot)) : { reason: slot.kept! };
      if (result) list.push({ project, mission, pod: name, worktree, ...result });
    }
    return list;
  }

  private async findings(slot: PodSlot): Promise<Findings> {
    const { runtime, checkouts } = this.facilities;
    await checkouts.restore(slot);
    return examine(checkouts.siteOf(slot), branchOf(slot), !runtime.config().sandbox);
  }

  private async reclaim(slot: PodSlot): Promise<string | undefined> {
    const work = slot.occupied ? workIn(await this.findings(slot)) : "";
    if (work) return `It holds ${work}.`;
    await this.facilities.checkouts.remove(slot);
    return undefined;
  }

  /** Saves and removes a kept checkout, as it is now. */
  private async collect(slot: PodSlot): Promise<Pick<KeptCheckout, "reason" | "savedTo"> | undefined> {
    const { runtime, checkouts } = this.facilities;
    if (!this.slots.ofPod(slot.pod.id)) return undefined;
    const savedTo = `refs/fleet/saved/${slot.id}/${slot.pod.name}`;
    const folder = runtime.home.path("saved", slot.project, slot.id);
    try {
      const found = await this.findings(slot);
      await save(checkouts.siteOf(slot), found, savedTo, folder);
      await checkouts.remove(slot);
      return { savedTo, reason: found.changedCopies.length > 0 ? `${slot.kept} The copied files are in ${folder}.` : slot.kept! };
    } catch (error) {
      return { reason: runtime.secrets.redact(`${slot.kept} Not removed: ${causeOf(error)}`) };
    }
  }
}
