import type { CallInput } from "../../shared/protocol/calls.ts";
import { isEndedSortie, isOpenRound, type Sortie } from "../../shared/protocol/sortie.ts";
import { sortieKey, VIEWS } from "../../shared/protocol/views.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Checkouts } from "./checkout/checkouts.ts";
import type { Conversations } from "./conversations.ts";
import type { Siblings } from "./siblings.ts";
import type { Slot, Slots } from "./slots.ts";

/** Most rounds have one or two Pods. */
const PER_SORTIE = 2;
const PER_HOST = 8;
const KEEP_MS = 60 * 60_000;

interface Spare {
  slot: Slot;
  mission: string;
  sortie: string;
  controller: AbortController;
  /** Ends the wait for a reason to give it back. */
  settle(): void;
}

const wantsPods = (sortie: Sortie): boolean => !isEndedSortie(sortie) && sortie.state !== "stopped" && sortie.rounds.some(isOpenRound);

/** Checkouts made, and agents started, while the Council reads a plan. A spare is furnished just as a Pod's own is, and serves only its exact commit. */
export class Spares {
  /** Oldest first. */
  private readonly spares = new Set<Spare>();
  /** For spares that were taken while still being made. */
  private readonly making = new Map<Slot, AbortController>();

  constructor(
    private readonly runtime: Runtime,
    private readonly slots: Slots,
    private readonly checkouts: Checkouts,
    private readonly conversations: Conversations,
    private readonly siblings: Siblings,
  ) {}

  async prepare({ project, mission, commit }: CallInput<"pod", "prepare">): Promise<void> {
    const { maxPods, branchPrefix } = this.checkouts.projectOf(project);
    const sortie = sortieKey(mission, project);
    const own = (): Spare[] => [...this.spares].filter((spare) => spare.sortie === sortie);
    for (const spare of own()) if (spare.slot.commit !== commit) this.giveBack(spare);
    while (own().length < Math.min(maxPods, PER_SORTIE)) this.add(this.slots.create(project, mission, commit, branchPrefix), mission);
    for (const spare of [...this.spares].slice(0, -PER_HOST)) this.giveBack(spare);
    // The hint may have been overtaken by the end of its round.
    const state = await this.runtime.bus.views.get(VIEWS.sortie, sortie);
    if (state && !wantsPods(state)) own().forEach((spare) => this.giveBack(spare));
  }

  /** A spare of this sortie and commit, made or in the making. */
  take(mission: string, project: string, commit: string, branchPrefix: string): Slot | undefined {
    const spare = [...this.spares].find(
      ({ slot, sortie }) => sortie === sortieKey(mission, project) && slot.commit === commit && slot.branchPrefix === branchPrefix,
    );
    spare?.settle();
    return spare?.slot;
  }

  /** Stops the making of a slot that began as a spare. */
  interrupt(slot: Slot): void {
    this.making.get(slot)?.abort();
  }

  private add(slot: Slot, mission: string): void {
    const sortie = sortieKey(mission, slot.project);
    const timer = setTimeout(() => this.giveBack(spare), KEEP_MS).unref();
    const unwatch = this.runtime.bus.views.watch(VIEWS.sortie, sortie, (state) => void (wantsPods(state) || this.giveBack(spare)));
    const settle = (): void => {
      this.spares.delete(spare);
      clearTimeout(timer);
      void unwatch();
    };
    const spare: Spare = { slot, mission, sortie, controller: new AbortController(), settle };
    this.spares.add(spare);
    this.making.set(slot, spare.controller);
    const startAgent = async (): Promise<void> => {
      if (this.spares.has(spare)) await this.conversations.warm(this.checkouts.siteOf(slot), mission, spare.controller.signal);
    };
    void this.checkouts
      .furnish(slot, spare.controller.signal, startAgent)
      .catch((err: unknown) => {
        // The Pod's own attempt meets the same fault, and reports it.
        if (!spare.controller.signal.aborted)
          this.runtime.log.info({ err, mission, project: slot.project }, "could not prepare a checkout");
        this.giveBack(spare);
      })
      .finally(() => this.making.delete(slot));
  }

  private giveBack(spare: Spare): void {
    if (!this.spares.has(spare)) return;
    spare.settle();
    spare.controller.abort();
    this.checkouts
      .remove(spare.slot)
      .then(() => this.siblings.release(spare.mission))
      .catch((err: unknown) => this.runtime.log.warn({ err, slot: spare.slot.id }, "could not remove a slot"));
  }
}
