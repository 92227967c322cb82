import { existsSync } from "node:fs";
import type { CallInput, CallOutput } from "../../shared/protocol/calls.ts";
import { causeOf } from "../../shared/protocol/refusal.ts";
import type { Activity, TurnOutcome } from "../../shared/protocol/turn.ts";
import { NO_USAGE } from "../../shared/protocol/usage.ts";
import { instructionsFor } from "../../shared/runtime/instructions.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { type Checkouts, SetupError } from "./checkout/checkouts.ts";
import { RANGE_SIZE } from "./checkout/ports.ts";
import type { Site } from "./checkout/site.ts";
import type { Conversations } from "./conversations.ts";
import { Job } from "./job.ts";
import { paragraphs, recapNote, siblingNote, whereabouts } from "./rules/messages.ts";
import type { Siblings } from "./siblings.ts";
import { branchOf, type PodSlot } from "./slots.ts";
import type { Spares } from "./spares.ts";

type Request = CallInput<"pod", "turn">;

export const INTERRUPTED: TurnOutcome = { text: "", usage: NO_USAGE, interrupted: true };

export interface Facilities {
  runtime: Runtime;
  checkouts: Checkouts;
  conversations: Conversations;
  spares: Spares;
  siblings: Siblings;
}

interface Turn {
  id: string;
  activity: Activity;
  job: Job<TurnOutcome>;
}

/** One Pod's agent, and its turns. */
export class Worker {
  private readonly site: Site;
  private current?: Turn;
  /** A late poll for one of these must not bring it back. */
  private readonly replaced = new Set<string>();
  private siblingsTold = "";
  /** Whether the last turn ended well, so that processes of the agent may still be at work. */
  private resting = false;

  constructor(
    private readonly slot: PodSlot,
    private readonly facilities: Facilities,
  ) {
    this.site = facilities.checkouts.siteOf(slot);
  }

  async turn(request: Request): Promise<CallOutput<"pod", "turn">> {
    if (this.replaced.has(request.id)) return { activity: request.known, outcome: INTERRUPTED };
    if (request.captain) this.facilities.conversations.reportTo(this.slot, request.captain);
    const turn = this.current?.id === request.id ? this.current : this.begin(request);
    if (turn.activity === request.known) await turn.job.poll();
    return { activity: turn.activity, outcome: turn.job.result };
  }

  /** Resolves once the turn and every process of the Pod have ended. */
  async interrupt(): Promise<void> {
    this.resting = false;
    this.facilities.spares.interrupt(this.slot);
    await Promise.all([this.current?.job.abort(), this.facilities.conversations.interrupt(this.slot)]);
  }

  get running(): boolean {
    return this.current !== undefined && this.current.job.result === undefined;
  }

  private begin(request: Request): Turn {
    if (this.current) this.replaced.add(this.current.id);
    const earlier = this.running ? this.interrupt() : undefined;
    const onActivity = (activity: Activity): void => {
      if (activity === turn.activity) return;
      turn.activity = activity;
      turn.job.announce();
    };
    const work = async (signal: AbortSignal): Promise<TurnOutcome> => {
      try {
        await earlier;
        return await this.run(request, signal, onActivity);
      } catch (error) {
        return signal.aborted ? INTERRUPTED : this.failure(error);
      }
    };
    const turn: Turn = { id: request.id, activity: this.slot.furnishing ? request.known : "setting-up", job: new Job(work) };
    return (this.current = turn);
  }

  private failure(error: unknown): TurnOutcome {
    const { log, secrets } = this.facilities.runtime;
    const { mission, project, id } = this.slot.pod;
    log.info({ err: error, mission, project, pod: id }, "a checkout could not be made");
    const cause = error instanceof SetupError ? error.message : `The Pod's checkout could not be made: ${causeOf(error)}`;
    const message = secrets.redact(`${cause}\nThe next message to the Pod tries again.`);
    return { text: "", usage: NO_USAGE, failure: { kind: "failed", message } };
  }

  private async run(request: Request, signal: AbortSignal, onActivity: (activity: Activity) => void): Promise<TurnOutcome> {
    const { checkouts, conversations, siblings } = this.facilities;
    const { mission, project } = this.slot.pod;
    if (!existsSync(this.site.directory)) onActivity("setting-up");
    const startAgent = (): Promise<void> => conversations.warm(this.site, mission, signal);
    const [copies] = await Promise.all([siblings.provide(mission, request.siblings), checkouts.furnish(this.slot, signal, startAgent)]);
    if (request.refs) await checkouts.mirror(project, request.refs);
    if (this.slot.occupied && !this.resting) await this.site.unlock(branchOf(this.slot));
    await checkouts.occupy(this.slot);
    signal.throwIfAborted();

    const delivered = siblingNote(copies);
    const outcome = await conversations.of(this.site, mission).turn({
      onActivity,
      prompt: (fresh) => ({
        text: fresh
          ? paragraphs(this.introduction(), delivered, recapNote(request.recap), request.prompt)
          : paragraphs(delivered === this.siblingsTold ? "" : delivered, request.prompt),
      }),
    });
    this.resting = !outcome.failure && !outcome.interrupted;
    if (this.resting) this.siblingsTold = delivered;
    return outcome;
  }

  private introduction(): string {
    const { pod, port, furnishing } = this.slot;
    const { setup, verify } = this.facilities.checkouts.projectOf(pod.project);
    return paragraphs(
      instructionsFor(this.facilities.runtime, "pod"),
      whereabouts({
        ...pod,
        directory: this.site.directory,
        branch: branchOf(this.slot),
        ports: { first: port!, last: port! + RANGE_SIZE - 1 },
        setup,
        verify,
        copied: Object.keys(furnishing!.copied),
        gaps: furnishing!.gaps,
      }),
    );
  }
}
