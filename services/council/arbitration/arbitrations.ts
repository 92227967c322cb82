import { setTimeout as delay } from "node:timers/promises";
import { Ledgers } from "../../../shared/bus/ledger.ts";
import type { CallInput } from "../../../shared/protocol/calls.ts";
import { isRefusal, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Arbitration, NewRequest, Request } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { requestId } from "../../../shared/runtime/ids.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import { drop, expire, open, rule, statePosition, type Terms } from "./decide.ts";
import { ArbitrationEvent, evolve } from "./evolve.ts";
import { rulingRequest } from "./notices.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The arbitrations' ledgers, their deadlines and their ruling requests. */
export class Arbitrations {
  readonly ledgers: Ledgers<Arbitration, ArbitrationEvent>;
  private readonly timers = new Map<string, AbortController>();

  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "config">,
    private readonly raise: (request: NewRequest) => Promise<void>,
  ) {
    this.ledgers = new Ledgers(runtime.bus, { view: VIEWS.arbitration, event: ArbitrationEvent, evolve });
  }

  async start(): Promise<void> {
    await this.ledgers.recover();
    // An open arbitration's view stays unacknowledged until its deadline, so the timer passes to whoever outlives this process.
    await this.runtime.bus.views.consume("council-deadlines", VIEWS.arbitration, ({ id }) => this.attend(id));
  }

  open(command: CallInput<"council", "openArbitration">): Promise<Arbitration | Refusal> {
    return this.run(command.id, (state, terms) => open(state, command, this.runtime.config(), terms));
  }

  statePosition(command: CallInput<"council", "statePosition">): Promise<Arbitration | Refusal> {
    return this.run(command.id, (state, terms) => statePosition(state, command, terms));
  }

  /** Ends the arbitration of a ruling request that has been answered or has lapsed. */
  async conclude({ arbitration, decision, lapsed }: Request): Promise<void> {
    if (arbitration === undefined) return;
    await this.ledgers.run(arbitration, (state) => (decision ? rule(state, decision.by, decision.text) : drop(state, lapsed!.reason)));
  }

  async drop(id: string, reason: string): Promise<void> {
    await this.ledgers.run(id, (state) => drop(state, reason));
  }

  private async run(
    id: string,
    decide: (state: Arbitration | null, terms: Terms) => ArbitrationEvent[] | Refusal,
  ): Promise<Arbitration | Refusal> {
    const minutes = this.runtime.config().arbitrationMinutes;
    const result = (await this.ledgers.run(id, (state, now) => decide(state, { now, minutes, request: requestId(`ruling ${id}`) })))!;
    if (!isRefusal(result) && result.state === "standing") await this.raise(rulingRequest(result, result.request!));
    return result;
  }

  private async attend(id: string): Promise<void> {
    const timer = new AbortController();
    this.timers.get(id)?.abort();
    this.timers.set(id, timer);
    try {
      while (!timer.signal.aborted) {
        const arbitration = await this.run(id, expire);
        if (isRefusal(arbitration) || arbitration.state !== "open") return;
        const wait = Math.min(Math.max(arbitration.deadline - Date.now(), 1), LONGEST_TIMER_MS);
        await delay(wait, undefined, { signal: timer.signal, ref: false }).catch(() => undefined);
      }
    } finally {
      if (this.timers.get(id) === timer) this.timers.delete(id);
    }
  }
}
