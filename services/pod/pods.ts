import { existsSync } from "node:fs";
import type { CallInput, CallOutput, KeptCheckout, PodSpec } from "../../shared/protocol/calls.ts";
import { causeOf } from "../../shared/protocol/refusal.ts";
import type { Placement } from "../../shared/protocol/sortie.ts";
import { NO_USAGE } from "../../shared/protocol/usage.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import { examine, save } from "./checkout/salvage.ts";
import { type Findings, workIn } from "./rules/work.ts";
import { branchOf, type PodSlot, type Slots } from "./slots.ts";
import { type Facilities, INTERRUPTED, Worker } from "./worker.ts";

/** The Pods of this host, from placement to the removal of their checkouts. */
export class Pods {
  private readonly workers = new Map<PodSlot, Worker>();
  private readonly retiring = new WeakSet<PodSlot>();
  private readonly lanes = new Lanes();

  constructor(
    private readonly slots: Slots,
    private readonly facilities: Facilities,
  ) {}

  /** A Pod that has been placed counts before its first turn comes, so that a burst of spawns spreads over hosts. */
  room(): CallOutput<"pod", "room"> {
    const { home, config } = this.facilities.runtime;
    const live = this.slots.live();
    const busy = live.filter((slot) => this.workers.get(slot)?.running ?? !slot.occupied);
    return { free: config().maxAgents - busy.length, pods: live.length, draining: existsSync(home.path("draining")) };
  }

  async place(pod: PodSpec): Promise<Placement> {
    const { runtime, checkouts, spares } = this.facilities;
    const { branchPrefix } = checkouts.projectOf(pod.project);
    // Left by a spawn that was never recorded, or by this Pod before it went on elsewhere.
    const earlier = this.slots.ofPod(pod.id);
    if (earlier && (this.retiring.has(earlier) || JSON.stringify(earlier.pod) !== JSON.stringify(pod))) await this.retireSlot(earlier);
    const slot =
      this.slots.ofPod(pod.id) ??
      spares.take(pod.mission, pod.project, pod.start, branchPrefix) ??
      this.slots.create(pod.project, pod.mission, pod.start, branchPrefix);
    this.slots.save(slot, { pod });
    return { host: runtime.host, branch: branchOf(slot as PodSlot), worktree: checkouts.siteOf(slot).directory };
  }

  async turn(request: CallInput<"pod", "turn">): Promise<CallOutput<"pod", "turn">> {
    const { id } = request.pod;
    const slot = this.slots.ofPod(id);
    if (!slot) {
      const message = "This host has no checkout for the Pod any more. Dismiss it and spawn another.";
      return { activity: request.known, outcome: { text: "", usage: NO_USAGE, failure: { kind: "failed", message } } };
    }
    if (this.retiring.has(slot)) return { activity: request.known, outcome: INTERRUPTED };
    if (!this.workers.has(slot)) this.workers.set(slot, new Worker(slot, this.facilities));
    return this.workers.get(slot)!.turn(request);
  }

  async interrupt({ id }: PodSpec): Promise<void> {
    const slot = this.slots.ofPod(id);
    if (slot) await this.halt(slot);
  }

  /** Gives the reason why the checkout was kept, if it was. */
  async retire({ id }: PodSpec): Promise<string | undefined> {
    const slot = this.slots.ofPod(id) ?? this.slots.kept().find(({ pod }) => pod.id === id);
    if (slot) await this.retireSlot(slot);
    return slot?.kept ?? undefined;
  }

  retireSlot(slot: PodSlot): Promise<void> {
    const { runtime, checkouts, conversations, siblings } = this.facilities;
    this.retiring.add(slot);
    return this.lanes.run(slot.id, async () => {
      if (!this.slots.has(slot) || slot.kept !== null) return;
      await this.halt(slot);
      await conversations.close(slot);
      this.workers.delete(slot);
      const kept = await this.reclaim(slot).catch((error: unknown) => `Fleet cannot tell whether it holds work: ${causeOf(error)}`);
      if (kept !== undefined) {
        this.slots.save(slot, { kept: runtime.secrets.redact(kept) });
        checkouts.releasePorts(slot);
      }
      void siblings.release(slot.pod.mission);
    });
  }

  async gc(remove: boolean): Promise<KeptCheckout[]> {
    const list: KeptCheckout[] = [];
    for (const slot of this.slots.kept()) {
      const { project, mission, name } = slot.pod;
      const worktree = this.facilities.checkouts.siteOf(slot).directory;
      const result = remove ? await this.lanes.run(slot.id, () => this.collect(slot)) : { reason: slot.kept! };
      if (result) list.push({ project, mission, pod: name, worktree, ...result });
    }
    return list;
  }

  private async halt(slot: PodSlot): Promise<void> {
    const { spares, conversations } = this.facilities;
    spares.interrupt(slot);
    await (this.workers.get(slot)?.interrupt() ?? conversations.interrupt(slot));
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
    if (!this.slots.has(slot)) return undefined;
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
