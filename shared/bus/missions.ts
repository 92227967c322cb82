import type { Mission } from "../protocol/mission.ts";
import { refuse, type Refusal } from "../protocol/refusal.ts";
import type { Sortie } from "../protocol/sortie.ts";
import { type MissionStatus, missionStatus } from "../protocol/status.ts";
import { sortieKey, VIEWS } from "../protocol/views.ts";
import type { Bus } from "./bus.ts";

export const unknownMission = (id: string): Refusal =>
  refuse("unknown-mission", `There is no mission "${id}". \`fleet status\` lists them.`);

export async function readSorties(bus: Bus, mission: Mission): Promise<Sortie[]> {
  const sorties = await Promise.all(mission.projects.map((project) => bus.views.get(VIEWS.sortie, sortieKey(mission.id, project))));
  return sorties.filter((sortie) => sortie !== null);
}

export async function readStatus(bus: Bus, id: string): Promise<MissionStatus | Refusal> {
  const [mission, budget] = await Promise.all([bus.views.get(VIEWS.mission, id), bus.views.get(VIEWS.budget, id)]);
  return mission ? missionStatus(mission, await readSorties(bus, mission), budget) : unknownMission(id);
}
