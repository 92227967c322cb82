import { z } from "zod";
import type { Bus } from "../../../shared/bus/bus.ts";
import { decisionSchema } from "../../../shared/bus/journal.ts";
import { STREAMS, subjects } from "../../../shared/protocol/subjects.ts";
import { NO_USAGE, sumUsage, Usage } from "../../../shared/protocol/usage.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { Spend } from "./shapes.ts";

const BUCKET_MS = 15 * 60_000;
const SHOWN_MS = 31 * 24 * 3600_000;

const Spent = z.object({ type: z.literal("spent"), source: z.string(), total: Usage });
const Decision = decisionSchema(Spent.nullable().catch(null));

/** Spend over time, from the running totals in the missions' budget ledgers. */
export class Spending {
  private readonly totals = new Map<string, Usage>();
  private readonly buckets = new Map<number, Usage>();
  private readonly lanes = new Lanes();
  private seq = 0;

  constructor(private readonly bus: Bus) {}

  async recent(): Promise<Spend[]> {
    await this.lanes.run("read", () => this.catchUp());
    return [...this.buckets].filter(([at]) => at > Date.now() - SHOWN_MS).map(([at, usage]) => ({ at, ...usage }));
  }

  private async catchUp(): Promise<void> {
    const { streams } = this.bus;
    for await (const message of streams.read(STREAMS.ledgers, subjects.ledger(VIEWS.budget.name, "*"), this.seq)) {
      this.seq = message.seq;
      const { at = 0, events = [] } = streams.decode(message, Decision) ?? {};
      for (const { source, total } of events.filter((event) => event !== null)) {
        const [key, bucket] = [`${message.subject} ${source}`, at - (at % BUCKET_MS)];
        const before = this.totals.get(key) ?? NO_USAGE;
        const added = { turns: total.turns - before.turns, tokens: total.tokens - before.tokens, usd: total.usd - before.usd };
        this.totals.set(key, total);
        this.buckets.set(bucket, sumUsage([this.buckets.get(bucket) ?? NO_USAGE, added]));
      }
    }
  }
}
