import type { Bus } from "../../../shared/bus/bus.ts";
import { Mirror } from "../../../shared/bus/mirror.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import type { Sortie } from "../../../shared/protocol/sortie.ts";
import type { MissionStatus } from "../../../shared/protocol/status.ts";
import type { MissionRow } from "./shapes.ts";

function rowOf(mission: Mission, status: MissionStatus): MissionRow {
  const live = status.sorties.filter(({ state }) => state === "active");
  const pods = live.flatMap(({ rounds }) => rounds.flatMap((round) => round.pods)).filter(({ state }) => state !== "archived");
  return {
    id: mission.id,
    title: mission.title,
    state: status.state,
    changedAt: status.changedAt,
    askedBy: mission.askedBy.label ?? mission.askedBy.name,
    projects: mission.projects,
    busy: [...live.map(({ captain }) => captain), ...pods.map(({ state }) => state)].filter((state) => state === "busy").length,
    troubled: live.some(({ problems }) => problems.length > 0) || pods.some(({ problem }) => problem),
    usd: status.usage.usd,
  };
}

/** Every mission, shared by all open consoles. */
export class Board {
  private readonly mirror: Mirror;
  /** For each mission, the version at which it last changed. */
  private readonly versions = new Map<string, number>();
  private version = 0;

  constructor(bus: Bus) {
    this.mirror = new Mirror(bus, (mission) => this.versions.set(mission, ++this.version));
  }

  /** The missions that have changed since a version, and the present version. */
  async since(known: number): Promise<{ rows: MissionRow[]; version: number }> {
    await this.mirror.catchUp();
    const rows = [...this.versions].flatMap(([id, version]) => {
      const mission = version > known && this.mirror.missions.get(id);
      return mission ? rowOf(mission, this.mirror.statusOf(mission)) : [];
    });
    return { rows, version: this.version };
  }

  async allSorties(): Promise<Sortie[]> {
    await this.mirror.catchUp();
    return [...this.mirror.sorties.values()];
  }
}
