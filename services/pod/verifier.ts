import { LRUCache } from "lru-cache";
import type { CallInput, CallOutput } from "../../shared/protocol/calls.ts";
import { causeOf } from "../../shared/protocol/refusal.ts";
import { verifyRecipe } from "../../shared/runtime/copied-files.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Checkouts } from "./checkout/checkouts.ts";
import { Job } from "./job.ts";
import { gapNote, paragraphs } from "./rules/messages.ts";
import type { Slot, Slots } from "./slots.ts";

type Request = CallInput<"pod", "verify">;
type Result = NonNullable<CallOutput<"pod", "verify">["result"]>;

/** Long enough for a Captain to be restarted and ask again. */
const UNATTENDED_MS = 60_000;

/** Runs `setup` and `verify`, each time in a new checkout and a new private home, so that no run can sway a later one. */
export class Verifier {
  /** A run that nobody asks after any more is ended and forgotten. */
  private readonly jobs = new LRUCache<string, Job<Result>>({
    ttl: UNATTENDED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (job) => void job.abort(),
  });

  constructor(
    private readonly runtime: Runtime,
    private readonly slots: Slots,
    private readonly checkouts: Checkouts,
  ) {}

  async verify(request: Request): Promise<CallOutput<"pod", "verify">> {
    const key = `${request.project} ${request.commit} ${request.id}`;
    let job = this.jobs.get(key);
    if (!job) this.jobs.set(key, (job = new Job((signal) => this.run(request, signal))));
    await job.poll();
    return { result: job.result };
  }

  private async run({ project, commit }: Request, signal: AbortSignal): Promise<Result> {
    let slot: Slot | undefined;
    try {
      const { verify, branchPrefix } = this.checkouts.projectOf(project);
      if (!verify) return { passed: false, output: `The project has no verify command in the fleet.yaml of ${this.runtime.host}.` };
      slot = this.slots.create(project, null, commit, branchPrefix);
      await this.checkouts.furnish(slot, signal);
      const { code, output } = await this.checkouts.siteOf(slot).run(verify, signal);
      const { gaps, recipe } = slot.furnishing!;
      return { passed: code === 0, output: paragraphs(gapNote(gaps), output), ...(code === 0 && { recipe: verifyRecipe(recipe, verify) }) };
    } catch (error) {
      return { passed: false, output: this.runtime.secrets.redact(causeOf(error)) };
    } finally {
      if (slot)
        await this.checkouts.remove(slot).catch((err: unknown) => this.runtime.log.warn({ err, project }, "could not remove a slot"));
    }
  }
}
