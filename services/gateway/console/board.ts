import { z } from "zod";
import type { Bus } from "../../../shared/bus/bus.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import type { Sortie } from "../../../shared/protocol/sortie.ts";
import { missionStatus } from "../../../shared/protocol/status.ts";
import { STREAMS, subjects } from "../../../shared/protocol/subjects.ts";
import type { Budget } from "../../../shared/protocol/usage.ts";
import { sortieKey, type ViewKind, VIEWS } from "../../../shared/protocol/views.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { MissionRow } from "./shapes.ts";

/** A copy of every view of one kind, which reads only what is new. */
class Mirror<T> {
  readonly states = new Map<string, T>();
  private readonly schema: z.ZodType<{ state: T }>;
  private seq = 0;

  constructor(private readonly kind: ViewKind<T>) {
    this.schema = z.object({ state: kind.schema });
  }

  async catchUp({ streams, views }: Bus, changed: (key: string) => void): Promise<void> {
    const prefix = subjects.view(this.kind.name, "");
    for await (const message of streams.read(STREAMS.views, `${prefix}>`, this.seq)) {
      const key = message.subject.slice(prefix.length);
      const state = streams.decode(message, this.schema)?.state ?? (await views.get(this.kind, key));
      this.seq = message.seq;
      if (state === null) continue;
      this.states.set(key, state);
      changed(key);
    }
  }
}

function rowOf(mission: Mission, sorties: Sortie[], budget: Budget | null): MissionRow {
  const status = missionStatus(mission, sorties, budget);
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

/** Every mission, shared by all open consoles. It reads nothing until one asks. */
export class Board {
  private readonly missions = new Mirror(VIEWS.mission);
  private readonly sorties = new Mirror(VIEWS.sortie);
  private readonly budgets = new Mirror(VIEWS.budget);
  /** For each mission, the version at which it last changed. */
  private readonly versions = new Map<string, number>();
  private readonly lanes = new Lanes();
  private version = 0;

  constructor(private readonly bus: Bus) {}

  /** The missions that have changed since a version, and the present version. */
  async since(known: number): Promise<{ rows: MissionRow[]; version: number }> {
    await this.catchUp();
    const rows = [...this.versions].flatMap(([id, version]) => {
      const mission = version > known && this.missions.states.get(id);
      if (!mission) return [];
      const sorties = mission.projects.flatMap((project) => this.sorties.states.get(sortieKey(id, project)) ?? []);
      return rowOf(mission, sorties, this.budgets.states.get(id) ?? null);
    });
    return { rows, version: this.version };
  }

  async allSorties(): Promise<Sortie[]> {
    await this.catchUp();
    return [...this.sorties.states.values()];
  }

  private async catchUp(): Promise<void> {
    const changed = (key: string): void => void this.versions.set(key.split(".")[0]!, ++this.version);
    const mirrors = Object.entries({ missions: this.missions, sorties: this.sorties, budgets: this.budgets });
    await Promise.all(mirrors.map(([name, mirror]) => this.lanes.run(name, () => mirror.catchUp(this.bus, changed))));
  }
}
