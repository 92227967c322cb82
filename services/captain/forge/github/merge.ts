import { setTimeout } from "node:timers/promises";
import { LRUCache } from "lru-cache";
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

export class Merges {
  /** For each head that a merge queue has taken, how often its pull request had left the queue before. */
  private readonly queued = new LRUCache<string, number>({ max: 1000 });

  constructor(private readonly repository: Repository) {}

  /** Merges exactly `landing.head`. Asked again while a queue has it, it only reads. */
  async land(pull: Pull, landing: Landing): Promise<Outcome> {
    const key = `${pull.number} ${landing.head}`;
    // Read before the pull request, because a merge also counts as leaving the queue.
    const left = this.queued.has(key) && (await this.departures(pull)) > this.queued.get(key)!;
    const before = await this.read(pull);
    const settled = outcomeWithoutMerging(before, pull, landing);
    if (settled || left) {
      this.queued.delete(key);
      return settled ?? notMergeable(pull, "it was taken out of the merge queue");
    }
    if (this.queued.has(key)) return "pending";

    try {
      return await this.merge(pull, landing, before, key);
    } catch (error) {
      if (!(error instanceof GitHubError) || [401, 429].includes(error.status)) throw error;
      // The merge may have gone through with its answer lost, or someone may have got there first.
      const after = outcomeWithoutMerging(await this.read(pull), pull, landing);
      if (after) return after;
      if (error.status === 409) return headMoved(pull);
      // A base that moved in the same instant is no reason to ask for a new approval.
      if (error.status >= 500 || /base branch was modified/i.test(error.detail)) throw error;
      return notMergeable(pull, error.detail);
    }
  }

  private async merge(pull: Pull, { head, method, title }: Landing, { stack }: PullRequest, key: string): Promise<Outcome> {
    const parameters = { sha: head, merge_method: method, commit_title: `${clip(title, TITLE_LIMIT)} (#${pull.number})` };
    if (stack) return this.enqueue(pull, parameters, key);
    try {
      await this.repository.send("PUT", `/pulls/${pull.number}/merge`, parameters);
      return "merged";
    } catch (error) {
      if (failedWith(error, 405) && /merge queue/i.test(error.detail)) return this.enqueue(pull, parameters, key);
      throw error;
    }
  }

  /** The only way into a merge queue, or to merge part of one of GitHub's own stacks. */
  private async enqueue(pull: Pull, parameters: Record<string, unknown>, key: string): Promise<Outcome> {
    const path = `/pulls/${pull.number}/merge-async`;
    const departures = await this.departures(pull);
    let result = await this.repository.send<QueuedMerge>("PUT", path, parameters).catch((error: unknown): QueuedMerge => {
      if (failedWith(error, 409)) return { status: "pending" };
      throw error;
    });
    const uuid = result.details?.uuid;
    for (const wait of WAITS_MS) {
      if (result.status !== "pending" || !uuid) break;
      await setTimeout(wait);
      result = await this.repository.send<QueuedMerge>("GET", `${path}/{uuid}`, { uuid });
    }
    if (result.status === "failed") return notMergeable(pull, result.details?.message ?? "the merge failed");
    if (result.status === "enqueued") this.queued.set(key, departures);
    return result.status === "merged" ? "merged" : "pending";
  }

  /** Only the timeline shows that a queue has dropped a pull request, which stays open. */
  private async departures({ number }: Pull): Promise<number> {
    const events = await this.repository.list<{ event: string }>(`/issues/${number}/timeline`);
    return events.filter(({ event }) => event === "removed_from_merge_queue").length;
  }

  private read({ number }: Pull): Promise<PullRequest> {
    return this.repository.get(`/pulls/${number}`);
  }
}
