import { setTimeout } from "node:timers/promises";
import { type Refusal, refuse } from "../../../../shared/protocol/refusal.ts";
import type { Landing, Pull } from "../forge.ts";
import { conflicted, headMoved } from "../refusals.ts";
import { failedWith, GitHubError, type Repository } from "./api.ts";
import type { PullRequest } from "./shapes.ts";
import { clip, TITLE_LIMIT } from "./text.ts";

const WAITS_MS = [100, 400, 1000, 2000, 4000];

type Outcome = "merged" | "pending" | Refusal;

interface QueuedMerge {
  status: "pending" | "merged" | "enqueued" | "failed";
  details?: { uuid?: string; message?: string };
}

export const isMerged = (found: PullRequest): boolean => Boolean(found.merged ?? found.merged_at);

const notMergeable = ({ number }: Pull, reason: string): Refusal =>
  refuse("not-mergeable", `GitHub would not merge #${number}: ${reason.replace(/\.$/, "")}. Settle that on GitHub, then approve again.`);

/** Merges exactly `landing.head`. */
export async function merge(repository: Repository, pull: Pull, landing: Landing): Promise<Outcome> {
  const path = `/pulls/${pull.number}`;
  const before = await repository.get<PullRequest>(path);
  const settled = outcomeWithoutMerging(before, pull, landing);
  if (settled) return settled;

  const parameters = {
    sha: landing.head,
    merge_method: landing.method,
    commit_title: `${clip(landing.title, TITLE_LIMIT)} (#${pull.number})`,
  };
  try {
    if (before.stack) return await enqueue(repository, pull, parameters);
    return await repository.send("PUT", `${path}/merge`, parameters).then(
      (): Outcome => "merged",
      (error: unknown) => {
        if (failedWith(error, 405) && /merge queue/i.test(error.detail)) return enqueue(repository, pull, parameters);
        throw error;
      },
    );
  } catch (error) {
    if (!(error instanceof GitHubError) || [401, 429].includes(error.status)) throw error;
    // The merge may have gone through with its answer lost, or someone may have got there first.
    const after = outcomeWithoutMerging(await repository.get<PullRequest>(path), pull, landing);
    if (after) return after;
    if (error.status === 409) return headMoved(pull);
    // A base that moved in the same instant is no reason to ask for a new approval.
    if (error.status >= 500 || /base branch was modified/i.test(error.detail)) throw error;
    return notMergeable(pull, error.detail);
  }
}

function outcomeWithoutMerging(found: PullRequest, pull: Pull, { head }: Landing): Outcome | undefined {
  const name = `#${pull.number}`;
  if (found.head.sha !== head) return headMoved(pull);
  if (isMerged(found)) return "merged";
  if (found.state === "closed") return refuse("closed", `${name} was closed on GitHub. Reopen it to land it.`);
  // The merge call pins the head alone.
  if (found.base.ref !== pull.target) {
    return refuse("target-moved", `${name} now targets ${found.base.ref}. Set its base back to ${pull.target} to land it.`);
  }
  if (found.draft) return refuse("draft", `${name} is a draft. Choose "Ready for review" at ${found.html_url}, then approve again.`);
  return found.mergeable === false ? conflicted(pull) : undefined;
}

/** The only way into a merge queue, or to merge part of one of GitHub's own stacks. */
async function enqueue(repository: Repository, pull: Pull, parameters: Record<string, unknown>): Promise<Outcome> {
  const path = `/pulls/${pull.number}/merge-async`;
  let result = await repository.send<QueuedMerge>("PUT", path, parameters).catch((error: unknown): QueuedMerge => {
    if (failedWith(error, 409)) return { status: "pending" };
    throw error;
  });
  const uuid = result.details?.uuid;
  for (const wait of WAITS_MS) {
    if (result.status !== "pending" || !uuid) break;
    await setTimeout(wait);
    result = await repository.send<QueuedMerge>("GET", `${path}/{uuid}`, { uuid });
  }
  if (result.status === "failed") return notMergeable(pull, result.details?.message ?? "the merge failed");
  return result.status === "merged" ? "merged" : "pending";
}
