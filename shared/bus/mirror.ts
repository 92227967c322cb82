import type { Mission } from "../protocol/mission.ts";
import type { Sortie } from "../protocol/sortie.ts";
import { type MissionStatus, missionStatus } from "../protocol/status.ts";
import { sortieKey, type ViewKind, VIEWS } from "../protocol/views.ts";
import { Lanes } from "../runtime/lanes.ts";
import type { Bus } from "./bus.ts";

/** A copy of every view of one kind, least recently changed first. */
class Copies<T> {
  readonly states = new Map<string, T>();
  private after = 0;

  constructor(readonly kind: ViewKind<T>) {}

  async catchUp({ views }: Bus, changed: (key: string) => void): Promise<void> {
    this.after = await views.copyInto(this.states, this.kind, { after: this.after, changed });
  }
}

/** Every mission, for a surface that lists them again and again. It reads nothing until asked, and then only what is new. */
export class Mirror {
  private readonly copies = { missions: new Copies(VIEWS.mission), sorties: new Copies(VIEWS.sortie), budgets: new Copies(VIEWS.budget) };
  readonly missions: ReadonlyMap<string, Mission> = this.copies.missions.states;
  readonly sorties: ReadonlyMap<string, Sortie> = this.copies.sorties.states;
  private readonly lanes = new Lanes();

  constructor(
    private readonly bus: Bus,
    private readonly onChange?: (mission: string) => void,
  ) {}

  async catchUp(): Promise<void> {
    const changed = (key: string): void => this.onChange?.(key.split(".")[0]!);
    await Promise.all(Object.values(this.copies).map((each) => this.lanes.run(each.kind.name, () => each.catchUp(this.bus, changed))));
  }

  statusOf(mission: Mission): MissionStatus {
    const sorties = mission.projects.flatMap((project) => this.sorties.get(sortieKey(mission.id, project)) ?? []);
    return missionStatus(mission, sorties, this.copies.budgets.states.get(mission.id) ?? null);
  }
}
