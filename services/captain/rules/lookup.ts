import { type Addressee, addressOf } from "../../../shared/protocol/entry.ts";
import { sameName } from "../../../shared/protocol/names.ts";
import { isEndedSortie, type Pending, type Pod, type Round, type Seat, type Sortie } from "../../../shared/protocol/sortie.ts";
import { CAPTAIN } from "./events.ts";

export const roundOf = (sortie: Sortie, number: number): Round => sortie.rounds[number - 1]!;
export const activeRound = (sortie: Sortie): Round => roundOf(sortie, sortie.active);
export const allPods = (sortie: Sortie): Pod[] => sortie.rounds.flatMap(({ pods }) => pods);
export const livePods = (round: Round): Pod[] => round.pods.filter(({ life }) => life === "live");
export const podOf = (sortie: Sortie, id: string): Pod | undefined => allPods(sortie).find((pod) => pod.id === id);
export const roundWith = (sortie: Sortie, pod: string): Round => sortie.rounds.find(({ pods }) => pods.some(({ id }) => id === pod))!;
export const seatOf = (sortie: Sortie, agent: string): Seat => (agent === CAPTAIN ? sortie.captain : podOf(sortie, agent)!.seat);
export const hasOpenPull = (round: Round): boolean => round.pullRequest?.state === "open";

/** The Pod of this name: a live one if there is one, else the latest. */
export function podNamed(sortie: Sortie, name: string): Pod | undefined {
  const pods = allPods(sortie).filter((pod) => sameName(pod.name, name));
  return pods.find(({ life }) => life === "live") ?? pods.at(-1);
}

export const addresseeOf = (sortie: Sortie, agent: string): Addressee =>
  agent === CAPTAIN
    ? { role: "captain", name: sortie.project }
    : { role: "pod", name: podOf(sortie, agent)!.name, project: sortie.project };

export const addressOfAgent = (sortie: Sortie, agent: string): string => addressOf(addresseeOf(sortie, agent));

export const pendingFor = (sortie: Sortie, round: number, purpose: Pending["purpose"]): Pending | undefined =>
  sortie.pending.find((pending) => pending.round === round && pending.purpose === purpose && pending.withdrawn === null);

/** Whether an agent may take turns at all. */
export function isOnDuty(sortie: Sortie, agent: string): boolean {
  const { stopped, failure } = seatOf(sortie, agent);
  return sortie.state === "active" && !stopped && !failure && (agent === CAPTAIN || podOf(sortie, agent)!.life === "live");
}

export function isTurnDue(sortie: Sortie, agent: string): boolean {
  const { wake, read } = seatOf(sortie, agent);
  return isOnDuty(sortie, agent) && wake > read;
}

/** Whether anything is left for a Captain to do or to watch. */
export const needsCaptain = (sortie: Sortie): boolean =>
  !isEndedSortie(sortie) || sortie.vacating || sortie.pending.length > 0 || sortie.rounds.some(({ closing }) => closing);
