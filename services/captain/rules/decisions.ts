import type { Request } from "../../../shared/protocol/request.ts";
import { isOpenRound, type Pending } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN, DECLINED } from "./events.ts";
import { roundOf } from "./lookup.ts";
import { nameOf } from "./rounds.ts";

export const ORPHAN_MOVES = "orphan:moves";
export const ORPHAN_KEEPS = "orphan:keeps";
/** With `base`, the head is declined only on that commit of the base branch. */
export const declinedKey = (head: string, base = ""): string => `${DECLINED}${head}:${base}`;

/** Whether an approval is spent as soon as it is heard. A merge's is spent at the moment of landing. */
export const isSpentAtOnce = ({ purpose }: Pending): boolean => purpose === "plan" || purpose === "cap" || purpose === "orphan";

/** Acts on the council service's own record of a request that is no longer open. */
export function applyDecision(draft: Draft, { id, state, decision, title }: Request): void {
  const pending = draft.sortie.pending.find((each) => each.id === id);
  if (!pending || pending.withdrawn !== null) return;
  const round = roundOf(draft.sortie, pending.round);
  const approved = state === "approved";
  if (pending.purpose === "merge" && approved) {
    if (!round.landing) draft.add({ type: "landing-begun", round: round.number, request: id, head: pending.revision });
    return;
  }

  draft.add({ type: "request-closed", id });
  const words = decision?.text.trim() ? `:\n${decision.text}` : ".";
  const verdict = (what: string): string =>
    state === "lapsed" ? `The request for ${what} lapsed.` : `The Council (${decision!.by.name}) ${state} ${what}${words}`;
  switch (pending.purpose) {
    case "plan":
      if (round.state !== "awaiting-approval" || round.plan?.hash !== pending.revision) return;
      draft.add(
        approved ? { type: "plan-approved", round: round.number, plan: round.plan } : { type: "plan-rejected", round: round.number },
      );
      return draft.notify(
        `${verdict("your plan")}\n${approved ? "Go on with spawn_agent." : "Call propose_plan with a better one, or finish."}`,
      );
    case "cap":
      if (approved && isOpenRound(round))
        draft.add({ type: "cap-raised", round: round.number, pods: Number(pending.revision.split("+")[1]) });
      return draft.notify(verdict("more Pods"));
    case "merge":
      if (round.landing) draft.add({ type: "landing-ended", round: round.number });
      if (state === "lapsed") return;
      draft.firstTime(round, declinedKey(pending.revision));
      draft.add({ type: "round-unlocked", round: round.number });
      return draft.notify(verdict(`the merge of ${nameOf(draft, round)}`), CAPTAIN, "review");
    case "orphan":
      draft.firstTime(round, approved ? ORPHAN_MOVES : ORPHAN_KEEPS);
      if (state === "answered") draft.notify(verdict(`the question "${title}"`), CAPTAIN, "review");
      else if (isOpenRound(round)) draft.notify(verdict(`the question "${title}"`));
      return;
    case "question":
      return draft.notify(
        verdict(`the question "${title}"`),
        pending.pod ?? CAPTAIN,
        pending.pod || state === "lapsed" || state === "rejected" ? "notice" : "review",
      );
  }
}
