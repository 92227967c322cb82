import { accepted } from "../../../shared/bus/calls.ts";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Captain } from "../captain.ts";
import { applyDecision, isSpentAtOnce } from "../rules/decisions.ts";
import { applyWaiver, WAIVED } from "../rules/rounds.ts";

/** Raises the requests that the sortie has drafted, and lapses those that it has withdrawn. */
export function sendRequests(captain: Captain, mission: string): Promise<void> {
  return captain.lanes.run(`requests ${mission}`, async () => {
    for (const { id, draft, withdrawn } of captain.ledger.open(mission)?.pending ?? []) {
      if (withdrawn !== null) {
        accepted(await captain.bus.calls.call("council", "lapse", { id, reason: withdrawn }));
        await captain.decide(mission, (each) => each.add({ type: "request-closed", id }));
      } else if (draft) {
        accepted(await captain.bus.calls.call("council", "raise", draft));
        await captain.decide(mission, (each) => each.add({ type: "request-raised", id }));
      }
    }
  });
}

/** Spends an approval on this project. False if it has lapsed, or is for another project or revision. */
export async function spend(captain: Captain, id: string, revision: string, purpose: string): Promise<boolean> {
  return !isRefusal(await captain.bus.calls.call("council", "use", { id, project: captain.name, revision, purpose }));
}

export async function actOnDecision(captain: Captain, mission: string, id: string): Promise<void> {
  const pending = captain.ledger.open(mission)?.pending.find((each) => each.id === id);
  if (!pending || pending.withdrawn !== null) return;
  const use = async (): Promise<boolean> =>
    !isSpentAtOnce(pending) || spend(captain, id, pending.revision, `${pending.purpose} of round ${pending.round}`);
  // Only an approval can be spent, so trying need not wait for the verdict. A try that came before the verdict is made again.
  const [request, usable] = await Promise.all([captain.bus.views.get(VIEWS.request, id), use()]);
  if (!request || request.state === "open") return;
  const unusable = request.state === "approved" && !usable && !(await use());
  await captain.decide(mission, (draft) => applyDecision(draft, unusable ? { ...request, state: "lapsed" } : request));
}

/** Spends an approval given in advance, if the active round is waiting for a plan. */
export async function useWaiver(captain: Captain, mission: string): Promise<void> {
  const { waiver, active, rounds } = captain.sortie(mission);
  if (waiver === null || rounds[active - 1]!.state !== "planning") return;
  const valid = await spend(captain, waiver, WAIVED, `plan of ${mission} round ${active}`);
  await captain.decide(mission, (draft) => applyWaiver(draft, valid));
}
