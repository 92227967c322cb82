import type { Bus } from "../../shared/bus/bus.ts";
import { readSorties } from "../../shared/bus/missions.ts";
import { isPerson } from "../../shared/protocol/names.ts";
import { missionChannel } from "../../shared/protocol/entry.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import type { Arbitrations } from "./arbitration/arbitrations.ts";
import type { Requests } from "./request/requests.ts";

const REASON = "the mission was archived.";

/** Lapses what an archived mission has left open, including what an agent raises while it is being stopped. */
export async function sweepArchivedMissions(bus: Bus, requests: Requests, arbitrations: Arbitrations): Promise<void> {
  const sweep = async (id: string): Promise<void> => {
    const mission = await bus.views.get(VIEWS.mission, id);
    const sorties = mission ? await readSorties(bus, mission) : [];
    if (sorties.length === 0 || sorties.some(({ state }) => state !== "archived")) return;
    const archivedAt = Math.max(...sorties.map(({ changedAt }) => changedAt));
    // A sortie's view trails the follow-up that reopens it, and what that follow-up leads to must stay open.
    for await (const entry of bus.channels.read(missionChannel(id), Math.min(...sorties.map(({ heard }) => heard)))) {
      if (isPerson(entry.author) && entry.kind === "message" && entry.at > archivedAt) return;
    }
    for (const item of await bus.views.list(VIEWS.inbox)) {
      const invitedSince = item.kind === "invitation" && item.openedAt > archivedAt;
      if (item.mission === id && !invitedSince) await requests.lapse(item.id, REASON);
    }
    for (const arbitration of new Set(sorties.flatMap((sortie) => sortie.arbitrations))) await arbitrations.drop(arbitration, REASON);
  };
  await bus.views.consume("council-archived", VIEWS.sortie, async ({ mission, state }) => {
    if (state === "archived") await sweep(mission);
  });
  await bus.views.consume("council-late-requests", VIEWS.inbox, ({ mission }) => sweep(mission));
}
