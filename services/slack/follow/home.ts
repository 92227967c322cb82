import { LRUCache } from "lru-cache";
import { Mirror } from "../../../shared/bus/mirror.ts";
import { isPerson } from "../../../shared/protocol/names.ts";
import { endedWithoutSortie } from "../../../shared/protocol/status.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import { patiently } from "../api.ts";
import { type HomeMission, homeView } from "../cards/home.ts";
import type { Desk } from "../desk.ts";
import { decidersOf } from "./deciders.ts";

const MOST_MISSIONS = 20;
const WATCHED_MS = 10 * 60_000;
const PACE_MS = 2000;

/** App Home is drawn when someone opens it, and kept current for a while: Slack does not say when they leave. */
export class Homes {
  private readonly viewers = new LRUCache<string, { hash?: string }>({ max: 200, ttl: WATCHED_MS });
  private readonly lanes = new Lanes();
  private readonly mirror: Mirror;
  private refresh?: NodeJS.Timeout;

  constructor(private readonly desk: Desk) {
    this.mirror = new Mirror(desk.bus);
    const changed = (): void => {
      if (this.refresh || this.viewers.keys().next().done) return;
      this.refresh = setTimeout(() => {
        this.refresh = undefined;
        for (const user of [...this.viewers.keys()]) void this.publish(user);
      }, PACE_MS).unref();
    };
    desk.bus.views.watch(VIEWS.request, ">", changed);
    desk.bus.views.watch(VIEWS.inbox, ">", changed);
    desk.bus.views.watch(VIEWS.mission, ">", changed);
    desk.bus.views.watch(VIEWS.sortie, ">", changed);
  }

  open(user: string): Promise<void> {
    this.viewers.set(user, {});
    return this.publish(user);
  }

  private async missionsOf(user: string): Promise<HomeMission[]> {
    const { workspace } = this.desk;
    await this.mirror.catchUp();
    const mine = [...this.mirror.missions.values()].filter(({ members }) => members.some((each) => isPerson(each) && each.name === user));
    const found: HomeMission[] = [];
    for (const mission of mine.toReversed()) {
      const [status, [thread]] = [this.mirror.statusOf(mission), mission.threads];
      if (status.state !== "archived" && !endedWithoutSortie(status))
        found.push({ status, url: thread && (await workspace.linkTo(thread)) });
      if (found.length === MOST_MISSIONS) break;
    }
    return found;
  }

  private publish(user: string): Promise<void> {
    const { bus, config, client, log } = this.desk;
    return this.lanes
      .run(user, async () => {
        const waiting = (await bus.views.list(VIEWS.inbox)).filter((item) => decidersOf(config(), item).includes(user));
        const view = homeView(waiting, await this.missionsOf(user));
        const viewer = this.viewers.get(user) ?? {};
        const hash = digest(JSON.stringify(view));
        if (viewer.hash !== hash) await patiently(() => client.views.publish({ user_id: user, view }));
        viewer.hash = hash;
      })
      .catch((err: unknown) => log.warn({ err, user }, "could not draw App Home"));
  }
}
