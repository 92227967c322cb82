import type { Bus } from "../../shared/bus/bus.ts";
import { Ledgers } from "../../shared/bus/ledger.ts";
import { unknownMission } from "../../shared/bus/missions.ts";
import { addressChannel, missionChannel } from "../../shared/protocol/entry.ts";
import type { Member } from "../../shared/protocol/mission.ts";
import type { Author } from "../../shared/protocol/names.ts";
import { isRefusal, type Refusal } from "../../shared/protocol/refusal.ts";
import { sortieKey, VIEWS } from "../../shared/protocol/views.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import { join, leave, OPERATOR, relayed } from "./rules/decide.ts";
import { type Errand, evolve, MissionEvent, MissionState } from "./rules/evolve.ts";
import { settle } from "./rules/rest.ts";

const VIEW = { ...VIEWS.mission, schema: MissionState };

/** The missions' ledgers, and the publishing that they intend. */
export class Missions {
  private readonly ledgers: Ledgers<MissionState, MissionEvent>;
  private readonly lanes = new Lanes();

  constructor(private readonly bus: Bus) {
    this.ledgers = new Ledgers(bus, { view: VIEW, event: MissionEvent, evolve });
  }

  /** Finishes what an instance that died left half done, and hands `route` each mission that waits for the Operator agent. */
  async start(route: (mission: string) => Promise<void>): Promise<void> {
    await this.ledgers.recover();
    await this.bus.views.consume("operator-errands", VIEW, async ({ id, errands, unrouted }) => {
      if (errands.length > 0) await this.relay(id);
      else if (unrouted?.waitsOn === "operator") await route(id);
    });
  }

  get(id: string): Promise<MissionState | null> {
    return this.bus.views.get(VIEW, id);
  }

  list(): Promise<MissionState[]> {
    return this.bus.views.list(VIEW);
  }

  load(id: string): Promise<MissionState | null> {
    return this.ledgers.load(id);
  }

  async run(id: string, decide: (state: MissionState | null) => MissionEvent[] | Refusal): Promise<MissionState | Refusal> {
    const state = (await this.ledgers.run(id, decide)) ?? unknownMission(id);
    if (!isRefusal(state) && state.errands.length > 0) await this.relay(id);
    return state;
  }

  join(id: string, member: Member): Promise<MissionState | Refusal> {
    return this.run(id, (state) => (state ? join(state, member) : []));
  }

  leave(id: string, member: Author): Promise<MissionState | Refusal> {
    return this.run(id, (state) => (state ? leave(state, member) : []));
  }

  /** Keeps the state of a mission without a project in step with its channel. */
  settle(id: string): Promise<void> {
    return this.lanes.run(id, async () => {
      if ((await this.get(id))?.projects.length !== 0) return;
      const entries = await this.bus.channels.list(missionChannel(id));
      await this.ledgers.run(id, (state) => settle(state, entries));
    });
  }

  private relay(id: string): Promise<void> {
    return this.lanes.run(id, async () => {
      for (const errand of (await this.get(id))?.errands ?? []) {
        await this.publish(id, errand);
        await this.ledgers.run(id, (state) => relayed(state, errand.id));
      }
    });
  }

  private async publish(mission: string, { id, entries, waiver, summons }: Errand): Promise<void> {
    const { calls, channels, views } = this.bus;
    // Refused only if the Council has changed since the ask. The request then goes ahead behind the plan gate.
    const waived = waiver && !isRefusal(await calls.call("council", "waive", { ...waiver, mission }));
    for (const { author, post } of entries)
      await channels.post(missionChannel(mission), author, waived ? post : { ...post, request: undefined });
    if (!summons) return;
    for (const project of summons.projects) {
      if (await views.get(VIEWS.sortie, sortieKey(mission, project))) continue;
      const { text, label } = summons;
      await channels.post(addressChannel(project), OPERATOR, { id: `${mission}-${id}`, kind: "request", mission, text, label });
    }
  }
}
