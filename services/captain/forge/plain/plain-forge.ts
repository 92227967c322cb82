import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { LRUCache } from "lru-cache";
import { isConflict, mergeTrees } from "../../../../shared/git/history.ts";
import { type Refusal, refuse } from "../../../../shared/protocol/refusal.ts";
import type { Forge, Guard, Landing, Proposal, Pull, PullState, Workbench } from "../forge.ts";
import { conflicted, headMoved } from "../refusals.ts";
import { hasLanded } from "./landed.ts";
import { resultOf } from "./result.ts";

const LANDING_ATTEMPTS = 3;

/** A remote with no forge: a pull request is a pushed branch and Fleet's record of it. */
export class PlainForge implements Forge {
  readonly runsChecks = false;
  /** Answers about commits never change, so watching a quiet remote costs only the fetch. */
  private readonly answers = new LRUCache<string, boolean, () => Promise<boolean>>({
    max: 1000,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context }) => context(),
  });

  constructor(
    private readonly workbench: Workbench,
    private readonly url: string,
  ) {}

  async ensurePull({ branch, nextNumber }: Proposal): Promise<{ number: number; url: string }> {
    return { number: nextNumber, url: `${isAbsolute(this.url) ? pathToFileURL(this.url).href : this.url}#${branch}` };
  }

  async look(pull: Pull): Promise<PullState> {
    const heads = await this.workbench.fetch();
    const [head, target] = [heads.get(pull.branch), heads.get(pull.target)];
    const known = { target: pull.target, draft: false, conflicted: false, checks: [], changesRequested: false, feedback: [] };
    for (const candidate of new Set([head ?? pull.head, pull.head])) {
      if (target && (await this.landed(pull, candidate, target))) return { ...known, state: "merged", head: candidate };
    }
    if (!head) return { ...known, state: "closed", head: pull.head };
    return { ...known, state: "open", head, conflicted: target ? await this.conflicts(head, target) : null };
  }

  async land(pull: Pull, landing: Landing, guard: Guard): Promise<"merged" | Refusal> {
    for (let attempt = 0; attempt < LANDING_ATTEMPTS; attempt++) {
      const heads = await this.workbench.fetch();
      const target = heads.get(pull.target);
      if (!target) return refuse("no-target", `The remote has no branch ${pull.target} to land on. Restore it, or change \`base\`.`);
      if (await this.landed(pull, landing.head, target)) return "merged";
      if (!heads.has(pull.branch)) return refuse("closed", `${pull.branch} was deleted from the remote. Push it again to land it.`);
      if (heads.get(pull.branch) !== landing.head) return headMoved(pull);

      const result = await resultOf(this.workbench.git, target, landing);
      if (isConflict(result)) return conflicted(pull, result.conflicts);
      const { passed, output } = await this.workbench.verify(result);
      if (!passed) return refuse("verify-failed", `\`verify\` fails with ${pull.branch} on the current ${pull.target}:\n${output}`);
      // Verifying takes minutes, and a push in that time voids the approval.
      if ((await this.workbench.fetch()).get(pull.branch) !== landing.head) return headMoved(pull);
      const pushed = await guard(() => this.workbench.push(pull.target, result, target));
      if (pushed) return pushed === true ? "merged" : pushed;
    }
    return refuse(
      "base-moved",
      `${pull.target} moved during each of ${LANDING_ATTEMPTS} attempts to land. It can land once that is quieter.`,
    );
  }

  // The record is the Captain's and the branch is kept, so these leave nothing to write.
  async retarget(): Promise<void> {}
  async setLinks(): Promise<void> {}
  async comment(): Promise<void> {}
  async close(): Promise<void> {}

  async logOf(): Promise<string> {
    return "";
  }

  async rerun(): Promise<Refusal> {
    return refuse("no-checks", "This project's remote is plain git, which runs no checks.");
  }

  private landed({ base }: Pull, head: string, target: string): Promise<boolean> {
    return this.answers.forceFetch(`landed ${base} ${head} ${target}`, {
      context: () => hasLanded(this.workbench.git, base, head, target),
    });
  }

  private conflicts(head: string, target: string): Promise<boolean> {
    return this.answers.forceFetch(`conflicts ${head} ${target}`, {
      context: async () => isConflict(await mergeTrees(this.workbench.git, target, head)),
    });
  }
}
