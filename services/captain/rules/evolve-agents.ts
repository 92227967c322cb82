import { isOpenRound, type Pod, type Seat, type Sortie } from "../../../shared/protocol/sortie.ts";
import { NO_USAGE, sumUsage } from "../../../shared/protocol/usage.ts";
import { CAPTAIN, type PodEvent, type SeatEvent } from "./events.ts";
import { activeRound, podOf, seatOf } from "./lookup.ts";

export const newSeat = (from: number): Seat => ({
  read: from,
  wake: 0,
  shown: 0,
  turn: null,
  stopped: false,
  failure: null,
  restarts: 0,
  usage: NO_USAGE,
});

export function evolveSeat(sortie: Sortie, event: SeatEvent): void {
  const seat = seatOf(sortie, event.agent);
  switch (event.type) {
    case "agent-woken":
      return void (seat.wake = Math.max(seat.wake, event.seq));
    case "agent-stopped":
      return void (seat.stopped = true);
    case "agent-resumed":
      return void Object.assign(seat, { stopped: false, failure: null, restarts: 0 });
    case "turn-begun":
      if (event.agent !== CAPTAIN) Object.assign(podOf(sortie, event.agent)!, { owesReport: true, asked: false });
      // The seal lifts only for a Captain that is shown a person's words while it holds.
      else if (sortie.asked > seat.shown && !isOpenRound(activeRound(sortie))) sortie.prompted = true;
      return void Object.assign(seat, { shown: event.upTo, turn: { id: event.id, activity: "busy" } });
    case "turn-changed":
      return void (seat.turn &&= { ...seat.turn, activity: event.activity });
    case "turn-ended":
      Object.assign(seat, { turn: null, usage: sumUsage([seat.usage, event.usage]), failure: event.failure ?? null });
      if (event.end === "done") Object.assign(seat, { read: seat.shown, restarts: 0 });
      // A waiver is for the request that it came with.
      if (event.end === "done" && event.agent === CAPTAIN && sortie.asked <= seat.read) sortie.waiver = null;
      if (event.end === "restart") seat.restarts++;
  }
}

export function evolvePod(pod: Pod, event: PodEvent): void {
  switch (event.type) {
    case "pod-briefed":
      return void (pod.owesReport = true);
    case "pod-asked":
      return void (pod.asked = true);
    case "pod-reported":
      return void Object.assign(pod, {
        report: event.report,
        owesReport: pod.seat.wake > pod.seat.shown,
        queued: pod.queued && event.report.commit !== pod.merged,
      });
    case "pod-queued":
    case "pod-unqueued":
      return void (pod.queued = event.type === "pod-queued");
    case "pod-merged":
      return void Object.assign(pod, { merged: event.commit, queued: false });
    case "pod-moved":
      return void Object.assign(pod, event.placement, { resumeAt: pod.report?.commit });
    case "pod-retired":
      return void Object.assign(pod, { life: "retiring", queued: false });
    case "pod-archived":
      return void Object.assign(pod, { life: "archived", kept: event.kept, seat: { ...pod.seat, turn: null } });
  }
}
