import type { Refusal } from "../../../../shared/protocol/refusal.ts";
import { Lanes } from "../../../../shared/runtime/lanes.ts";
import type { Forge, ForgeCheck, ForgeRuntime, Guard, Landing, Proposal, Pull, PullState, Workbench } from "../forge.ts";
import { failedWith, GitHubError, type Repository } from "./api.ts";
import { Checks } from "./checks.ts";
import { FeedbackReader } from "./feedback.ts";
import { isMerged, Merges } from "./merge.ts";
import type { Comment, InlineComment, PullRequest } from "./shapes.ts";
import { BODY_LIMIT, clip, markerFor, TITLE_LIMIT, withLinks } from "./text.ts";

/** Pull requests on GitHub. Its writes take no idempotency key, so each one looks before it acts. */
export class GitHubForge implements Forge {
  readonly runsChecks = true;
  private readonly checks: Checks;
  private readonly feedback: FeedbackReader;
  private readonly merges: Merges;
  private readonly lanes = new Lanes();

  constructor(
    private readonly repository: Repository,
    private readonly workbench: Workbench,
    private readonly runtime: ForgeRuntime,
  ) {
    this.checks = new Checks(repository);
    this.merges = new Merges(repository);
    this.feedback = new FeedbackReader(repository, () => runtime.config().github.bots);
  }

  async ensurePull(proposal: Proposal): Promise<{ number: number; url: string }> {
    const before = await this.pullsOf(proposal.branch);
    const found = (await this.adopt(proposal.branch, before)) ?? (await this.keepFirst(await this.create(proposal), proposal, before));
    if (found.state === "open") await this.requestReviews(found.number, proposal.reviewers);
    return { number: found.number, url: found.html_url };
  }

  async look(pull: Pull): Promise<PullState> {
    const found = await this.read(pull);
    const known = { head: found.head.sha, target: found.base.ref, draft: found.draft ?? false };
    if (found.state === "closed") {
      return {
        ...known,
        state: isMerged(found) ? "merged" : "closed",
        conflicted: false,
        checks: [],
        changesRequested: false,
        feedback: [],
      };
    }
    const [checks, said] = await Promise.all([this.checks.of(known.head), this.feedback.read(pull.number)]);
    return { ...known, ...said, state: "open", conflicted: typeof found.mergeable === "boolean" ? !found.mergeable : null, checks };
  }

  async retarget(pull: Pull, target: string): Promise<void> {
    const found = await this.read(pull);
    // A closed pull request's base cannot change; the next look reports that it has ended.
    if (found.state === "open" && found.base.ref !== target) await this.update(pull, { base: target });
  }

  async setLinks(pull: Pull, markdown: string): Promise<void> {
    const before = (await this.read(pull)).body ?? "";
    const body = withLinks(before, this.runtime.secrets.redact(markdown));
    // GitHub's editor saves CRLF.
    if (body.replaceAll("\r", "") !== before.replaceAll("\r", "")) await this.update(pull, { body });
  }

  comment({ number }: Pull, key: string, markdown: string, replyTo?: string): Promise<void> {
    const marker = markerFor(key);
    const body = `${this.outgoing(markdown, BODY_LIMIT)}\n\n${marker}`;
    const isThis = (each: Comment): boolean => each.body?.trimEnd().endsWith(`\n${marker}`) ?? false;
    return this.lanes.run(marker, async () => {
      // Only inline comments have threads.
      const inline = replyTo?.startsWith("inline-") ? await this.repository.list<InlineComment>(`/pulls/${number}/comments`) : [];
      if (inline.some(isThis)) return;
      const parent = inline.find(({ id }) => `inline-${id}` === replyTo);
      if (parent) {
        // GitHub takes replies only to the first comment of a thread.
        await this.repository.send("POST", `/pulls/${number}/comments/${parent.in_reply_to_id ?? parent.id}/replies`, { body });
      } else if (!(await this.repository.list<Comment>(`/issues/${number}/comments`)).some(isThis)) {
        await this.repository.send("POST", `/issues/${number}/comments`, { body });
      }
    });
  }

  async close(pull: Pull): Promise<void> {
    if ((await this.read(pull)).state === "open") await this.update(pull, { state: "closed" });
  }

  logOf(check: ForgeCheck): Promise<string> {
    return this.checks.logOf(check, (text) => this.runtime.secrets.redact(text));
  }

  rerun(check: ForgeCheck): Promise<Refusal | undefined> {
    return this.checks.rerun(check);
  }

  land(pull: Pull, landing: Landing, guard: Guard): Promise<"merged" | "pending" | Refusal> {
    return guard(() => this.merges.land(pull, { ...landing, title: this.runtime.secrets.redact(landing.title) }));
  }

  private read({ number }: Pull): Promise<PullRequest> {
    return this.repository.get(`/pulls/${number}`);
  }

  private update({ number }: { number: number }, fields: Record<string, string>): Promise<unknown> {
    return this.repository.send("PATCH", `/pulls/${number}`, fields);
  }

  private outgoing(text: string, limit: number): string {
    return clip(this.runtime.secrets.redact(text), limit);
  }

  /** Newest first. */
  private async pullsOf(branch: string): Promise<PullRequest[]> {
    const head = `${this.repository.name.split("/")[0]}:${branch}`;
    // GitHub ignores a filter that it cannot read, and then lists everything.
    return (await this.repository.list<PullRequest>("/pulls", { head, state: "all" })).filter((each) => each.head.ref === branch);
  }

  private async adopt(branch: string, all: PullRequest[]): Promise<PullRequest | undefined> {
    const open = all.findLast(({ state }) => state === "open");
    if (open || all.length === 0) return open;
    // One that has ended is this delivery's only if it holds this very commit. Otherwise the branch's name was used before.
    const pushed = (await this.workbench.fetch()).get(branch);
    return all.find((each) => pushed === undefined || each.head.sha === pushed);
  }

  private async create(proposal: Proposal): Promise<PullRequest> {
    const { branch, target, draft } = proposal;
    const [title, body] = [this.outgoing(proposal.title, TITLE_LIMIT), this.outgoing(proposal.body, BODY_LIMIT)];
    try {
      return await this.repository.send<PullRequest>("POST", "/pulls", { head: branch, base: target, title, body, draft });
    } catch (error) {
      if (!(error instanceof GitHubError) || (error.status !== 422 && error.status < 500)) throw error;
      if (draft && /draft pull requests are not supported/i.test(error.detail)) return this.create({ ...proposal, draft: false });
      // It already exists, or was made and the answer was lost.
      const found = await this.adopt(branch, await this.pullsOf(branch));
      if (!found) throw error;
      return found;
    }
  }

  /** A call that arrives late makes a second pull request if the first has ended or changed its base by then. */
  private async keepFirst(made: PullRequest, { branch, target, body }: Proposal, before: PullRequest[]): Promise<PullRequest> {
    const known = [made, ...before].map(({ number }) => number);
    const others = (await this.pullsOf(branch)).filter(({ number }) => !known.includes(number));
    const [first = made, ...later] = [made, ...others].sort((one, other) => one.number - other.number);
    // People may open their own from the same branch.
    const ours = this.outgoing(body, BODY_LIMIT).trim();
    const duplicate = later.find((each) => each.state === "open" && each.base.ref === target && each.body?.trim() === ours);
    if (duplicate) await this.update(duplicate, { state: "closed", body: `Duplicate of #${first.number}.` });
    return first;
  }

  /** One at a time, because a single name that GitHub will not take fails the whole request. */
  private async requestReviews(number: number, reviewers: string[]): Promise<void> {
    for (const reviewer of reviewers) {
      const [name, team] = reviewer.replace(/^@/, "").split("/");
      const who = team ? { team_reviewers: [team] } : { reviewers: [name] };
      await this.repository.send("POST", `/pulls/${number}/requested_reviewers`, who).catch((err: unknown) => {
        if (!failedWith(err, 403, 404, 422)) throw err;
        this.runtime.log.warn({ err, repository: this.repository.name, number, reviewer }, "cannot request a review");
      });
    }
  }
}
