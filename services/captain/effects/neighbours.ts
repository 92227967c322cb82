import { standingOf } from "../../../shared/bus/invitations.ts";
import { readSorties } from "../../../shared/bus/missions.ts";
import type { Sibling } from "../../../shared/protocol/calls.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { isUnresolved } from "../../../shared/protocol/request.ts";
import type { Sortie } from "../../../shared/protocol/sortie.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import { pullOf } from "../rules/deliveries.ts";
import { followDependencies } from "../rules/dependencies.ts";
import { hasOpenPull, roundOf } from "../rules/lookup.ts";

/** A mission with all its sorties, this project's included. */
export async function survey(captain: Captain, id: string): Promise<{ mission: Mission; sorties: Sortie[] }> {
  const mission = await captain.bus.views.get(VIEWS.mission, id);
  if (!mission) throw new Error(`The operator service has no mission ${id}.`);
  const own = captain.ledger.open(id);
  if (!own) return { mission, sorties: await readSorties(captain.bus, mission) };
  const others = await readSorties(captain.bus, { ...mission, projects: mission.projects.filter((project) => project !== captain.name) });
  return { mission, sorties: [own, ...others] };
}

/** What each other project of the mission has last delivered. */
export async function siblingsOf(captain: Captain, mission: string): Promise<Sibling[]> {
  const { sorties } = await survey(captain, mission);
  return sorties.flatMap(({ project, rounds }) => {
    const delivered = rounds.findLast((round) => hasOpenPull(round) || round.state === "merged");
    return delivered && project !== captain.name ? [{ project, commit: delivered.pushed!.head }] : [];
  });
}

export async function openArbitrationOf(captain: Captain, mission: string): Promise<Refusal | undefined> {
  const arbitrations = await Promise.all(captain.sortie(mission).arbitrations.map((id) => captain.bus.views.get(VIEWS.arbitration, id)));
  const open = arbitrations.find((arbitration) => arbitration !== null && isUnresolved(arbitration));
  return open
    ? refuse("arbitration-open", `Arbitration ${open.id} must end before this project delivers or lands. Its outcome comes as a prompt.`)
    : undefined;
}

/** Follows what the mission's other sorties have done: dependencies, and the links between pull requests. */
export async function followNeighbours(captain: Captain, id: string): Promise<void> {
  const own = captain.ledger.open(id);
  if (!own?.rounds.some((round) => hasOpenPull(round) || round.after.length > 0)) return;
  // Asked before the survey, so that a project that accepts in between is in one or the other.
  const awaited = [...new Set(own.rounds.flatMap(({ after }) => after.map(({ project }) => project)))];
  const standings = await Promise.all(awaited.map((project) => standingOf(captain.bus, id, project)));
  const { sorties } = await survey(captain, id);
  await captain.decide(id, (draft) =>
    followDependencies(
      draft,
      sorties,
      awaited.filter((_project, index) => standings[index] === "absent"),
    ),
  );

  const others = sorties.filter(({ project }) => project !== captain.name);
  const pulls = others.flatMap(({ project, rounds }) =>
    rounds.flatMap(({ pullRequest }) => (pullRequest ? [{ project, ...pullRequest }] : [])),
  );
  if (pulls.length === 0) return;
  for (const round of captain.sortie(id).rounds.filter(hasOpenPull)) {
    const lines = pulls.map(({ project, url, state }) => {
      const note = state !== "open" ? ` (${state})` : round.after.some((each) => each.project === project) ? " (lands first)" : "";
      return `- ${project}: ${url}${note}`;
    });
    const text = `Other pull requests of this mission:\n${lines.join("\n")}`;
    const key = `links:${digest(text)}`;
    if (round.noticed.findLast((each) => each.startsWith("links:")) === key) continue;
    await (await captain.repository()).forge.setLinks(pullOf(round), text);
    await captain.decide(id, (draft) => draft.add({ type: "noticed", round: roundOf(draft.sortie, round.number).number, key }));
  }
}
