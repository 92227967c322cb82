import type { TurnOutcome } from "../../../shared/protocol/turn.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { isOnDuty, isTurnDue, podOf, seatOf } from "./lookup.ts";

export const MAX_RESTARTS = 3;

export function beginTurn(draft: Draft, agent: string, id: string): boolean {
  if (!isTurnDue(draft.sortie, agent)) return false;
  draft.add({ type: "turn-begun", agent, id, upTo: draft.sortie.heard });
  return true;
}

/** `replying` says that a person is owed the agent's closing words, because it said nothing through a tool. */
export function endTurn(
  draft: Draft,
  agent: string,
  id: string,
  { text, usage, failure, interrupted }: TurnOutcome,
  replying = false,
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
  if (replying && text.trim()) draft.sayAs(agent, { kind: "answer", text });
  if (pod?.life === "live" && pod.owesReport && !pod.asked && seat.wake <= seat.read) {
    const words = text.trim() ? ` Its last words, as information:\n${text}` : "";
    draft.notify(`The Pod ${pod.name} ended its turn without reporting. Use message_agent or dismiss_agent.${words}`);
  }
}
