import { Ledgers } from "../../../shared/bus/ledger.ts";
import type { Message } from "../../../shared/bus/message.ts";
import type { CallInput } from "../../../shared/protocol/calls.ts";
import { addressOf, missionChannel, Post } from "../../../shared/protocol/entry.ts";
import { FLEET } from "../../../shared/protocol/names.ts";
import { STREAMS, subjects } from "../../../shared/protocol/subjects.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { requestId } from "../../../shared/runtime/ids.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Requests } from "../request/requests.ts";
import { personActed, renew, spend, type Terms } from "./decide.ts";
import { BudgetEvent, BudgetState, evolve } from "./evolve.ts";

const VIEW = { ...VIEWS.budget, schema: BudgetState };

/** The missions' spend, and the requests that hold a mission at its limit. */
export class Budgets {
  readonly ledgers: Ledgers<BudgetState, BudgetEvent>;

  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "config">,
    private readonly requests: Requests,
  ) {
    this.ledgers = new Ledgers(runtime.bus, { view: VIEW, event: BudgetEvent, evolve });
  }

  async start(): Promise<void> {
    const { views, streams } = this.runtime.bus;
    await this.ledgers.recover();
    await views.consume("council-pauses", VIEW, (budget) => this.ensureRequest(budget));
    // Filtered by the server, so that agents' chatter costs this service nothing.
    for (const role of ["council", "member"] as const) {
      const filter = subjects.entry(missionChannel("*"), { role, name: "*" });
      await streams.consume(STREAMS.channels, `council-${role}-entries`, filter, (message) => this.hear(message));
    }
  }

  async spend({ mission, source, total }: CallInput<"council", "spend">): Promise<void> {
    await this.ensureRequest(await this.apply(mission, (state, terms) => spend(state, source, total, terms)));
  }

  async renew(mission: string, request: string): Promise<void> {
    await this.ledgers.run(mission, (state) => renew(state, request));
  }

  private async hear(message: Message): Promise<void> {
    const mission = message.subject.split(".")[2]!;
    const post = this.runtime.bus.streams.decode(message, Post);
    // Asking Fleet for the status does not steer the work.
    if (!post || post.to === addressOf(FLEET)) return;
    const entry = { seq: message.seq, at: message.at, kind: post.kind };
    const budget = await this.apply(mission, (state, terms) => (state?.pausedBy ? [] : personActed(state, entry, null, terms)));
    if (!budget?.pausedBy) return;
    const holding = await this.requests.ledgers.latest(budget.pausedBy);
    await this.apply(mission, (state, terms) => personActed(state, entry, holding, terms));
  }

  private async ensureRequest(budget: BudgetState | null): Promise<void> {
    if (budget?.request) await this.requests.raise(budget.request);
  }

  /** Only a pause names the mission's projects, so they are looked up for nothing else. */
  private async apply(mission: string, rule: (state: BudgetState | null, terms: Terms) => BudgetEvent[]): Promise<BudgetState | null> {
    const { bus, config } = this.runtime;
    const terms: Terms = { mission, parties: [], limits: config().budget, requestId: (pause) => requestId(`budget ${mission} ${pause}`) };
    return (await this.ledgers.run(mission, async (state) => {
      const events = rule(state, terms);
      if (!events.some(({ type }) => type === "paused")) return events;
      return rule(state, { ...terms, parties: (await bus.views.get(VIEWS.mission, mission))?.projects ?? [] });
    })) as BudgetState | null;
  }
}
