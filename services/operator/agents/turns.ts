import { mkdir } from "node:fs/promises";
import type { Conversation, ConversationSpec, Prompt, Workplace } from "../../../shared/agent/conversation.ts";
import { accepted } from "../../../shared/bus/calls.ts";
import { addressOf } from "../../../shared/protocol/entry.ts";
import type { TurnOutcome } from "../../../shared/protocol/turn.ts";
import { NO_USAGE, sumUsage } from "../../../shared/protocol/usage.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";

/** A change of the budget is missed if it happens while the bus is reconnecting. */
const RECHECK_MS = 30_000;

export interface Job {
  spec: Omit<ConversationSpec, "workplace"> & { workplace?: Workplace };
  prompt: Prompt;
  /** Runs when the turn is over. */
  clear?: () => Promise<void>;
}

/** Single turns of the agents that this service runs, within their mission's budget. */
export class Turns {
  private readonly lanes = new Lanes();
  private readonly stops = new Map<AbortController, string>();

  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "home">,
    private readonly host: { open(spec: ConversationSpec): Conversation },
  ) {}

  interrupt(mission: string): void {
    for (const [stop, of] of this.stops) if (of === mission) stop.abort();
  }

  /**
   * Waits for the agent's earlier turns in the mission and for any pause to end. Then `prepare` gives the job, or
   * nothing if it is no longer needed, and `conclude` gets the outcome: undefined if someone stopped the mission.
   */
  async run(
    mission: string,
    agent: string,
    prepare: () => Promise<Job | undefined>,
    conclude: (outcome: TurnOutcome | undefined) => Promise<void>,
  ): Promise<void> {
    const stop = new AbortController();
    this.stops.set(stop, mission);
    try {
      await this.lanes.run(`${mission} ${agent}`, async () => {
        await this.untilUnpaused(mission, stop.signal);
        const job = await prepare();
        if (!job) return;
        const outcome = stop.signal.aborted ? undefined : await this.turn(job, stop.signal);
        // Counted before the answer wakes anyone, so that a pause holds them. Failing to count must not cost the answer.
        const counted = outcome && this.count(job.spec, outcome);
        await counted?.catch(() => undefined);
        await conclude(stop.signal.aborted ? undefined : outcome);
        await Promise.all([counted, job.clear?.()]);
      });
    } finally {
      this.stops.delete(stop);
    }
  }

  private async turn({ spec, prompt }: Job, signal: AbortSignal): Promise<TurnOutcome> {
    const conversation = this.host.open({ ...spec, workplace: spec.workplace ?? (await this.emptyWorkplace()) });
    const interrupt = (): void => void conversation.interrupt();
    signal.addEventListener("abort", interrupt);
    try {
      return await conversation.turn({ prompt: () => prompt });
    } finally {
      signal.removeEventListener("abort", interrupt);
      await conversation.close({ forget: true });
    }
  }

  private async emptyWorkplace(): Promise<Workplace> {
    const directory = this.runtime.home.path("operator");
    await mkdir(directory, { recursive: true });
    return { directory };
  }

  private async count({ mission, author }: Job["spec"], { usage }: TurnOutcome): Promise<void> {
    const { views, calls } = this.runtime.bus;
    const source = addressOf(author);
    const total = sumUsage([(await views.get(VIEWS.budget, mission))?.spent[source] ?? NO_USAGE, usage]);
    accepted(await calls.call("council", "spend", { mission, source, total }));
  }

  private async untilUnpaused(mission: string, signal: AbortSignal): Promise<void> {
    const { views } = this.runtime.bus;
    let lifted = false;
    let wake = (): void => {};
    const ring = (): void => wake();
    const unwatch = views.watch(VIEWS.budget, mission, ({ pausedBy }) => ((lifted = pausedBy === null), ring()));
    const recheck = setInterval(ring, RECHECK_MS).unref();
    signal.addEventListener("abort", ring);
    try {
      while (!signal.aborted && !lifted) {
        const news = new Promise<void>((resolve) => (wake = resolve));
        if (!(await views.get(VIEWS.budget, mission))?.pausedBy) return;
        await news;
      }
    } finally {
      unwatch();
      clearInterval(recheck);
      signal.removeEventListener("abort", ring);
    }
  }
}
