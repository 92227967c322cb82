import { isEndedRound, isEndedSortie } from "../../shared/protocol/sortie.ts";
import { takeCaptainTurn } from "./agents/captain-turn.ts";
import { retirePod, takePodTurn } from "./agents/pod-turn.ts";
import { nextInvitation, triage } from "./agents/triage.ts";
import type { Captain } from "./captain.ts";
import { finishDelivery } from "./effects/delivering.ts";
import { ground, placeBranch, vacate } from "./effects/grounding.ts";
import { land } from "./effects/landing.ts";
import { followReferral } from "./effects/listening.ts";
import { anticipateMerges, drainMergeQueue } from "./effects/merging.ts";
import { followNeighbours, survey } from "./effects/neighbours.ts";
import { sendRequests } from "./effects/requests.ts";
import { isDisplaced } from "./effects/stacking.ts";
import { closePullRequests, watchSortie } from "./effects/watching.ts";
import { CAPTAIN } from "./rules/events.ts";
import { invitationsTo } from "./rules/invitations.ts";
import { activeRound, allPods, hasOpenPull, isTurnDue } from "./rules/lookup.ts";
import { hasUnmergedReport } from "./rules/merges.ts";
import { archive } from "./rules/sorties.ts";

const HOUR = 3600_000;

/** For each sortie, the state of its pull requests when a look at them was last asked for. */
const watched = new WeakMap<Captain, Map<string, string>>();

function watch(captain: Captain, mission: string): void {
  captain.chore(mission, "watch", async () => {
    await captain.onBranch(mission, () => watchSortie(captain, mission));
    await followNeighbours(captain, mission);
    landApproved(captain, mission);
  });
}

function landApproved(captain: Captain, mission: string): void {
  for (const { number, landing } of captain.ledger.open(mission)?.rounds ?? []) {
    if (landing) captain.chore(mission, `land ${number}`, () => land(captain, mission, number));
  }
}

/** Looks at the forge at once when Fleet's own side of a pull request has changed. */
function watchOnChange(captain: Captain, mission: string): void {
  const seen = watched.get(captain) ?? new Map<string, string>();
  watched.set(captain, seen);
  const sortie = captain.ledger.open(mission);
  const pulls = sortie?.rounds.filter(hasOpenPull) ?? [];
  if (pulls.length === 0) return void seen.delete(mission);
  const state = JSON.stringify(
    pulls.map((round) => [round.state, round.pushed?.head, round.landing, round.after, isDisplaced(sortie!, round)]),
  );
  if (seen.get(mission) !== state) watch(captain, mission);
  seen.set(mission, state);
}

/** Starts every effect that a mission's state calls for. After a crash this is all that recovery takes. */
export function reconcile(captain: Captain, mission: string): void {
  const chore = (name: string, job: (captain: Captain, mission: string) => Promise<unknown>): void =>
    captain.chore(mission, name, () => job(captain, mission));
  if (nextInvitation(captain)) captain.chore("project", "triage", () => triage(captain));
  if (invitationsTo({ project: captain.ledger.project, mission })[0]?.request) chore("invitation", followReferral);
  watchOnChange(captain, mission);

  const sortie = captain.ledger.open(mission);
  if (!sortie) return;
  const round = activeRound(sortie);
  if (sortie.pending.some(({ draft, withdrawn }) => draft || withdrawn !== null)) chore("requests", sendRequests);
  if (sortie.captain.turn || isTurnDue(sortie, CAPTAIN)) chore("captain", takeCaptainTurn);
  for (const { id, life, seat } of allPods(sortie)) {
    if (life === "retiring") chore(`retire ${id}`, () => retirePod(captain, mission, id));
    else if (life === "live" && (seat.turn || isTurnDue(sortie, id))) chore(id, () => takePodTurn(captain, mission, id));
  }
  if (round.pods.some(({ queued }) => queued)) chore("merge", drainMergeQueue);
  else if (round.pods.some(hasUnmergedReport)) chore("anticipate", anticipateMerges);
  if (round.delivery) chore("deliver", finishDelivery);
  if (sortie.rounds.some(({ closing }) => closing)) chore("close", closePullRequests);
  if (sortie.vacating) chore("vacate", vacate);
  if (isEndedSortie(sortie) || round.head === null) return;
  chore("branches", async () => {
    for (const { number, head } of captain.ledger.open(mission)?.rounds ?? []) if (head) await placeBranch(captain, mission, number);
    await ground(captain, mission);
  });
}

/** Looks outwards: at the forge, and at the mission's other sorties. */
export function lookAround(captain: Captain, mission: string): void {
  const sortie = captain.ledger.open(mission);
  if (sortie && !isEndedSortie(sortie) && sortie.rounds.some((round) => hasOpenPull(round) || round.after.length > 0))
    watch(captain, mission);
}

/** Archives a sortie once all the mission's pull requests have ended and it has been quiet. */
export function archiveIfQuiet(captain: Captain, mission: string): void {
  const quietSince = Date.now() - captain.station.runtime.config().archiveAfterHours * HOUR;
  const isQuiet = (sortie = captain.ledger.open(mission)): boolean =>
    sortie !== undefined &&
    sortie.changedAt < quietSince &&
    !sortie.captain.turn &&
    (isEndedSortie(sortie) || sortie.rounds.every(isEndedRound));
  if (!isQuiet() || isEndedSortie(captain.sortie(mission))) return;
  captain.chore(mission, "archive", async () => {
    const { sorties } = await survey(captain, mission);
    if (!sorties.every((sortie) => isEndedSortie(sortie) || isQuiet(sortie))) return;
    await captain.decide(mission, (draft) => void (isQuiet(draft.sortie) && archive(draft, "after a quiet period", false)));
  });
}
