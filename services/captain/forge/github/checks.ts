import { stripVTControlCharacters } from "node:util";
import { LRUCache } from "lru-cache";
import { type Refusal, refuse } from "../../../../shared/protocol/refusal.ts";
import type { ForgeCheck } from "../forge.ts";
import { failedWith, type Repository } from "./api.ts";
import type { CheckRun, Status } from "./shapes.ts";

const HARMLESS = ["success", "neutral", "skipped"];
const LOG_END = 8000;

const runIdOf = (check: ForgeCheck): string | undefined => /^run-(\d+)/.exec(check.id)?.[1];
const isActionsJob = (run: CheckRun): boolean => run.app?.slug === "github-actions";

/** Drops colours, timestamps and the clean-up steps that follow the last error. */
function endOf(log: string): string {
  const text = stripVTControlCharacters(log).replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "");
  const cleanUp = text.indexOf("\nPost job cleanup.", text.lastIndexOf("##[error]"));
  return (cleanUp === -1 ? text : text.slice(0, cleanUp)).trimEnd();
}

/** CI, from both of GitHub's feeds: check runs and commit statuses. */
export class Checks {
  /** A status cannot be fetched by its id. */
  private readonly descriptions = new LRUCache<string, string>({ max: 5000 });

  constructor(private readonly repository: Repository) {}

  async of(commit: string): Promise<ForgeCheck[]> {
    // The combined state is "pending" when there are no statuses, so only the statuses themselves are read.
    const [runs, statuses] = await Promise.all([
      this.repository.list<CheckRun>(`/commits/${commit}/check-runs`, {}, "check_runs"),
      this.repository.list<Status>(`/commits/${commit}/status`, {}, "statuses"),
    ]);
    for (const { id, description } of statuses) this.descriptions.set(`status-${id}`, description ?? "");
    return [
      ...runs.map((run): ForgeCheck => ({
        // An app may run a check again under the same id.
        id: `run-${run.id}-${run.completed_at ?? "open"}`,
        name: run.name,
        state: run.status !== "completed" ? "pending" : HARMLESS.includes(run.conclusion ?? "") ? "passed" : "failed",
        url: run.html_url ?? undefined,
      })),
      ...statuses.map((status): ForgeCheck => ({
        id: `status-${status.id}`,
        name: status.context,
        state: status.state === "pending" ? "pending" : status.state === "success" ? "passed" : "failed",
        url: status.target_url ?? undefined,
      })),
    ];
  }

  async logOf(check: ForgeCheck, redact: (text: string) => string): Promise<string> {
    const id = runIdOf(check);
    const parts = id ? await this.outputOf(id) : [this.descriptions.get(check.id), check.url];
    // Redacted before it is cut, since half a secret would not be recognised.
    return parts
      .map((part) => redact(part ?? "").slice(-LOG_END))
      .filter(Boolean)
      .join("\n");
  }

  async rerun(check: ForgeCheck): Promise<Refusal | undefined> {
    const byHand = `Ask a person to rerun it${check.url ? ` at ${check.url}` : ""}, or deliver a fix.`;
    const id = runIdOf(check);
    if (!id) return refuse("cannot-rerun", `"${check.name}" is a commit status, which GitHub cannot rerun. ${byHand}`);
    try {
      const run = await this.repository.get<CheckRun>(`/check-runs/${id}`);
      await this.repository.send("POST", isActionsJob(run) ? `/actions/jobs/${id}/rerun` : `/check-runs/${id}/rerequest`);
    } catch (error) {
      if (!failedWith(error, 403, 404, 422)) throw error;
      return refuse("cannot-rerun", `GitHub would not rerun "${check.name}" (${error.detail}). ${byHand}`);
    }
  }

  private async outputOf(id: string): Promise<(string | null | undefined)[]> {
    const run = await this.repository.get<CheckRun>(`/check-runs/${id}`);
    const log = isActionsJob(run) ? await this.jobLog(id) : undefined;
    return [run.output?.title, run.output?.summary, run.output?.text, log];
  }

  private async jobLog(id: string): Promise<string> {
    try {
      const log = await this.repository.send<string | ArrayBuffer>("GET", `/actions/jobs/${id}/logs`);
      return endOf(typeof log === "string" ? log : new TextDecoder().decode(log));
    } catch (error) {
      if (!failedWith(error, 403, 404, 410)) throw error;
      return `GitHub does not give this job's log (${error.detail}).`;
    }
  }
}
