import { LRUCache } from "lru-cache";
import type { Malformed } from "../../../shared/bus/channels.ts";
import { addressOf, type Entry } from "../../../shared/protocol/entry.ts";
import { FLEET } from "../../../shared/protocol/names.ts";
import { excerpt } from "../../../shared/protocol/quoting.ts";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Missions } from "../missions.ts";
import { destinationOf } from "../posts.ts";

const MINUTE = 60_000;
const REPORTS_PER_MINUTE = 10;

/** Checks what outside agents publish, which nobody could refuse before it was stored. */
export class Door {
  /** What each author has been told in the last minute. */
  private readonly reported = new LRUCache<string, Set<string>>({ max: 10_000, ttl: MINUTE });
  /** Guests known to be members, so that their chatter needs no look-up. */
  private readonly admitted = new LRUCache<string, true>({ max: 10_000, ttl: MINUTE });

  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "config" | "log">,
    private readonly missions: Missions,
  ) {}

  /** Makes the guest a member and gives the entry's addressee, or sets the entry aside. */
  async admit(entry: Entry): Promise<string | undefined> {
    const { channel, author } = entry;
    const setAside = async (problem: string): Promise<undefined> => void (await this.setAside({ ...entry, problem }));
    const key = `${author.name} ${channel.kind} ${channel.id} ${entry.mission}`;
    if (entry.to === undefined && this.admitted.has(key)) return undefined;

    const destination = await destinationOf(this.runtime, this.missions, entry);
    if (isRefusal(destination)) return setAside(destination.message);
    if (destination.channel.id !== channel.id) return setAside(`subjects take a project's exact name, which is ${destination.channel.id}`);
    if (destination.mission) await this.missions.join(destination.mission.id, author);
    this.admitted.set(key, true);
    return destination.to;
  }

  /** Says so on the channel that the message came on, where its author listens. */
  async setAside({ seq, channel, author, problem }: Malformed): Promise<void> {
    const to = addressOf(author);
    const told = this.reported.get(to) ?? new Set<string>();
    const report = `${channel.id} ${problem}`;
    if (told.has(report) || told.size >= REPORTS_PER_MINUTE) return;
    if (told.size === 0) this.reported.set(to, told);
    told.add(report);
    this.runtime.log.warn({ seq, channel, author, problem }, "set a message aside");
    const text = `Set aside message ${seq} from ${to}: ${excerpt(problem, 1000).replace(/\.?$/, ".")}`;
    try {
      await this.runtime.bus.channels.post(channel, FLEET, { id: `set-aside-${seq}`, kind: "progress", text, to, replyTo: seq });
    } catch (error) {
      told.delete(report);
      throw error;
    }
  }
}
