import { z } from "zod";
import type { Bus } from "../../shared/bus/bus.ts";
import { Ledgers } from "../../shared/bus/ledger.ts";
import type { SlackThread } from "../../shared/protocol/mission.ts";
import { Name } from "../../shared/protocol/names.ts";
import { digest } from "../../shared/runtime/ids.ts";

const Tie = z.object({ type: z.literal("tied"), mission: Name });
type Tie = z.infer<typeof Tie>;

export const threadKey = ({ channel, thread }: SlackThread): string => `slack ${channel} ${thread}`;

/** Which mission each Slack thread follows. The first tie holds for good. */
export class Threads {
  private readonly ledgers: Ledgers<Tie, Tie>;

  constructor(bus: Bus) {
    this.ledgers = new Ledgers(bus, { view: { name: "thread", owner: "operator", schema: Tie }, event: Tie, evolve: (_state, tie) => tie });
  }

  async missionOf(thread: SlackThread): Promise<string | undefined> {
    return (await this.ledgers.load(digest(threadKey(thread), 20)))?.mission;
  }

  /** Gives the mission that the thread follows, which is another if someone else was first. */
  async tie(thread: SlackThread, mission: string): Promise<string> {
    const tie = await this.ledgers.run(digest(threadKey(thread), 20), (state) => (state ? [] : [{ type: "tied", mission }]));
    return (tie as Tie).mission;
  }
}
