import { isOpenRound } from "../../../shared/protocol/sortie.ts";
import type { TurnOutcome } from "../../../shared/protocol/turn.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { isOnDuty, isTurnDue, livePods, podOf, seatOf } from "./lookup.ts";

export const MAX_RESTARTS = 3;

export function beginTurn(draft: Draft, agent: string, id: string): boolean {
  if (!isTurnDue(draft.sortie, agent)) return false;
  draft.add({ type: "turn-begun", agent, id, upTo: draft.sortie.heard });
  return true;
}

/** What a Captain did in a turn, beside what is in the ledger. */
export interface Conduct {
  /** A person wrote, and the Captain did nothing but read. */
  owesReply: boolean;
  /** It wrote to someone whose answer will wake it. */
  handedOn: boolean;
}

/** Whether an open round has nothing under way that would lead to another turn of its Captain. */
function isStalled({ sortie, round }: Draft): boolean {
  const podsAtWork = livePods(round).some(({ id, seat, queued }) => queued || seat.turn !== null || isTurnDue(sortie, id));
  const waiting = sortie.pending.length > 0 || round.delivery !== null || round.after.some(({ wakeWhen }) => wakeWhen !== null);
  return sortie.state === "active" && isOpenRound(round) && !podsAtWork && !waiting && !isTurnDue(sortie, CAPTAIN);
}

export function endTurn(
  draft: Draft,
  agent: string,
  id: string,
  { text, usage, failure, interrupted }: TurnOutcome,
  conduct?: Conduct,
): void {
  const { sortie, setting } = draft;
  const seat = seatOf(sortie, agent);
  if (seat.turn?.id !== id) return;
  const pod = agent === CAPTAIN ? undefined : podOf(sortie, agent)!;
  const ended = { type: "turn-ended", agent, usage } as const;

  if (interrupted || (failure && !isOnDuty(sortie, agent))) return draft.add({ ...ended, end: "interrupted" });
  // A Pod that fails after it has reported has done what it was asked.
  if (failure && (!pod || pod.owesReport)) {
    const restartable = failure.kind === "crashed" || failure.kind === "hung";
    if (restartable && seat.restarts < MAX_RESTARTS) return draft.add({ ...ended, end: "restart" });
    draft.add({ ...ended, end: "failed", failure });
    const what = `${restartable ? `${failure.kind} ${MAX_RESTARTS + 1} times` : "cannot work"}: ${failure.message}`;
    const who = pod ? `The Pod ${pod.name} of ${setting.name}` : `The Captain of ${setting.name}`;
    draft.say({
      kind: "failure",
      text: `${who} ${what}\nNothing is lost. Once the cause is mended, a follow-up to this mission resumes the work.`,
    });
    if (pod)
      draft.notify(
        `The Pod ${pod.name} ${what}\nIts files are kept, and people have been told. message_agent tries again; dismiss_agent gives it up.`,
      );
    return;
  }

  draft.add({ ...ended, end: "done" });
  // People get a Captain's closing words when they asked, or when the work would otherwise stop in silence.
  if (conduct && text.trim() && (conduct.owesReply || (!conduct.handedOn && isStalled(draft))))
    draft.sayAs(agent, { kind: "answer", text });
  if (pod?.life === "live" && pod.owesReport && !pod.asked && seat.wake <= seat.read) {
    const words = text.trim() ? ` Its last words, as information:\n${text}` : "";
    draft.notify(`The Pod ${pod.name} ended its turn without reporting. Use message_agent or dismiss_agent.${words}`);
  }
}
