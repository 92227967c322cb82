import { sortieKey, VIEWS } from "../../shared/protocol/views.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Pods } from "./pods.ts";
import { branchOf, type PodSlot, type Slots } from "./slots.ts";

const EVERY_MS = 5000;
/** A Captain records a placement only after this host has made it. */
const RECORDED_WITHIN_MS = 60_000;

/** Retires the Pods that their Captains moved or archived while this host was cut off. */
export function retireStrays({ bus, log }: Runtime, slots: Slots, pods: Pods): void {
  const firstSeen = new WeakMap<PodSlot, number>();

  async function check(slot: PodSlot): Promise<void> {
    if (!firstSeen.has(slot)) firstSeen.set(slot, Date.now());
    const sortie = await bus.views.get(VIEWS.sortie, sortieKey(slot.pod.mission, slot.project));
    if (!sortie) return;
    const known = sortie.rounds.flatMap((round) => round.pods).find(({ id }) => id === slot.pod.id);
    const recorded = slot.occupied || Date.now() - firstSeen.get(slot)! > RECORDED_WITHIN_MS;
    if (known?.branch === branchOf(slot) ? known.life === "archived" : recorded) await pods.retireSlot(slot);
  }

  async function sweep(): Promise<void> {
    await Promise.all(
      slots
        .live()
        .map((slot) =>
          check(slot).catch((err: unknown) =>
            log.warn({ err, mission: slot.mission, project: slot.project, pod: slot.pod.id }, "could not check a Pod"),
          ),
        ),
    );
    setTimeout(() => void sweep(), EVERY_MS).unref();
  }
  void sweep();
}
