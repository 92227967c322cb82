import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { git } from "./repository.ts";

/** An answer other than success. */
export class Failure extends Error {
  constructor(status, message, detail) {
    super(message);
    this.status = status;
    this.errors = detail && [{ code: "custom", message: detail }];
  }
}

export const invalid = (detail) => new Failure(422, "Validation Failed", detail);

export function must(found) {
  if (!found) throw new Failure(404, "Not Found");
  return found;
}

let lastId = 1000;
export const userOf = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });
const now = () => new Date().toISOString();

/** A repository on the stand-in. The routes call these methods, and so does a test that plays a person or CI. */
export class HostedRepository {
  id = ++lastId;
  pulls = [];
  issues = [];
  runs = [];
  statuses = [];
  /** The ids of the check runs that were asked to run again. */
  reruns = [];
  /** By login. "fleet-user" owns the token; anyone not listed may only read. */
  permissions = { "fleet-user": "admin", maintainer: "write" };
  teams = ["platform"];
  allowsDrafts = true;
  mergeQueue = false;
  deletesMergedBranches = false;
  /** When set, every merge by API is refused with this text, as by a branch protection rule. */
  protection = null;
  /** When set, every push over HTTP is declined with this text. */
  rejectsPushes = null;

  constructor({ name, path, scratch, notify }) {
    Object.assign(this, { name, path, scratch, notify });
  }

  git(...args) {
    return git(this.path, ...args);
  }

  /** Read from the loose ref, since a process for each poll would cost more than the rest of a test. */
  head(branch) {
    const file = join(this.path, "refs/heads", branch);
    return existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
  }

  pull(number) {
    this.refresh();
    return must(this.pulls.find((pull) => pull.number === Number(number)));
  }

  /** Brings open pull requests up to date with their branches, however those were moved. */
  refresh() {
    for (const pull of this.pulls.filter(({ state }) => state === "open")) {
      const [head, base] = [this.head(pull.branch), this.head(pull.target)];
      if (!head || !base) this.close(pull);
      else if (head !== pull.head || base !== pull.base) {
        const pushed = head !== pull.head;
        Object.assign(pull, { head, base, mergeable: undefined });
        if (this.#commitsBetween(base, head) === 0) this.close(pull, { merged: !pushed });
        else if (pushed) this.notify("pull_request", { action: "synchronize", number: pull.number });
      }
    }
  }

  /** Null the first time after a change, while "still computing". */
  mergeable(pull) {
    if (pull.state !== "open") return null;
    if (pull.mergeable === undefined) return (pull.mergeable = null);
    return (pull.mergeable ??= this.#mergesCleanly(pull));
  }

  openPull({ head: branch, base: target, title, body = null, draft = false }, author = "fleet-user") {
    this.refresh();
    const [head, base] = [this.head(branch), this.head(target)];
    if (!head || !base) throw invalid(`${head ? "base" : "head"} is invalid`);
    if (!title || title.length > 256) throw invalid("title is missing or too long (maximum is 256 characters)");
    checkBody(body ?? "-");
    if (draft && !this.allowsDrafts) throw new Failure(422, "Draft pull requests are not supported in this repository.");
    if (this.pulls.some((pull) => pull.state === "open" && pull.branch === branch && pull.target === target))
      throw invalid(`A pull request already exists for ${this.name.split("/")[0]}:${branch}.`);
    if (this.#commitsBetween(base, head) === 0) throw invalid(`No commits between ${target} and ${branch}`);
    const pull = { number: this.#nextNumber(), state: "open", merged: false, branch, target, head, base, title, body, draft, author };
    this.pulls.push(Object.assign(pull, { reviews: [], inline: [], comments: [], reviewers: [], timeline: [] }));
    this.notify("pull_request", { action: "opened", number: pull.number });
    return pull;
  }

  edit(pull, { base, state, title = pull.title, body = pull.body }) {
    if (base && pull.state !== "open") throw invalid("Cannot change the base branch of a closed pull request.");
    if (base && !this.head(base)) throw invalid(`Proposed base branch '${base}' was not found`);
    checkBody(body || "-");
    Object.assign(pull, { title, body, target: base ?? pull.target });
    if (state === "closed") this.close(pull);
    if (state === "open" && !pull.merged) pull.state = "open";
    this.refresh();
  }

  close(pull, { merged = false } = {}) {
    Object.assign(pull, { state: "closed", merged, mergedAt: merged ? now() : null });
    this.notify("pull_request", { action: "closed", number: pull.number });
  }

  /** Uses git's own commands in a clone, so that it shares no code with what it tests. */
  merge(number, method = "merge", title = `Merge pull request #${number}`) {
    const pull = this.pull(number);
    if (pull.draft) throw new Failure(405, "Pull Request is still a draft");
    if (pull.state !== "open" || !this.#mergesCleanly(pull)) throw new Failure(405, "Pull Request is not mergeable");
    const clone = mkdtempSync(join(this.scratch, "merge-"));
    git(clone, "clone", "-q", "--shared", "--template=", "-b", pull.target, this.path, ".");
    if (method === "merge") git(clone, "merge", "-q", "--no-ff", "-m", title, pull.head);
    else if (method === "rebase") git(clone, "rebase", "-q", "--force-rebase", pull.base, pull.head);
    else {
      git(clone, "merge", "-q", "--squash", pull.head);
      git(clone, "commit", "-q", "--allow-empty", "-m", title);
    }
    git(clone, "push", "-q", "origin", `HEAD:refs/heads/${pull.target}`, `${pull.head}:refs/pull/${pull.number}/head`);
    rmSync(clone, { recursive: true });
    this.close(pull, { merged: true });
    if (pull.queued) this.dequeue(number);
    if (this.deletesMergedBranches) {
      // Only this way of deleting a branch retargets the pull requests on it. Any other closes them.
      for (const child of this.pulls) if (child.state === "open" && child.target === pull.branch) child.target = pull.target;
      this.git("branch", "-D", pull.branch);
    }
    return this.head(pull.target);
  }

  /** The merge queue drops a pull request, as when its checks fail there. */
  dequeue(number) {
    Object.assign(this.pull(number), { queued: false }).timeline.push({ event: "removed_from_merge_queue" });
  }

  /** `comments` are inline: `{path, line, body}`. */
  review(number, { by = "maintainer", state = "COMMENTED", body = "", comments = [] }) {
    const pull = this.pull(number);
    const review = { id: ++lastId, user: userOf(by), state, body, commit_id: pull.head, author_association: "NONE" };
    const inline = comments.map((each) => ({ id: ++lastId, user: review.user, pull_request_review_id: review.id, ...each }));
    pull.reviews.push(review);
    pull.inline.push(...inline);
    this.notify("pull_request_review", { action: "submitted", pull_request: { number: pull.number } });
    return { review, inline };
  }

  /** A reply arrives as a review of its own, with no text. */
  reply(number, commentId, body, by = "maintainer") {
    const { path, line, id, in_reply_to_id } = must(this.pull(number).inline.find((each) => each.id === Number(commentId)));
    if (in_reply_to_id) throw invalid("Replies to replies are not supported");
    return this.review(number, { by, comments: [{ path, line, body: checkBody(body), in_reply_to_id: id }] }).inline[0];
  }

  comment(number, body, by = "maintainer") {
    const comment = { id: ++lastId, user: userOf(by), body: checkBody(body), author_association: "NONE" };
    this.pull(number).comments.push(comment);
    this.notify("issue_comment", { action: "created", issue: { number: Number(number), pull_request: {} } });
    return comment;
  }

  /** A new run of a check, which replaces the last of that name. With no conclusion it is still running. */
  checkRun(commit, name, conclusion = null, { log = "", summary = null, app = "github-actions" } = {}) {
    const run = { id: ++lastId, head_sha: commit, name, conclusion, app: { slug: app }, output: { title: null, summary }, log };
    this.runs.push(Object.assign(run, { status: conclusion ? "completed" : "in_progress", completed_at: conclusion && now() }));
    this.notify("check_run", { action: conclusion ? "completed" : "created", check_run: { id: run.id, head_sha: commit } });
    return run;
  }

  status(commit, context, state, description = null) {
    this.statuses.push({ id: ++lastId, sha: commit, context, state, description, target_url: `https://ci.example.com/${lastId}` });
    this.notify("status", { sha: commit, context, state });
  }

  openIssue(title, body = null) {
    const issue = { number: this.#nextNumber(), title, body, state: "open", labels: [], user: userOf("maintainer") };
    this.issues.push(issue);
    return issue;
  }

  /** Resolves with the webhooks' status codes. */
  label(number, name, by = "maintainer") {
    const issue = must(this.issues.find((each) => each.number === number));
    issue.labels.push({ name });
    return this.notify("issues", { action: "labeled", issue, label: { name }, sender: userOf(by) });
  }

  #nextNumber() {
    return this.pulls.length + this.issues.length + 1;
  }

  #commitsBetween(base, head) {
    return Number(this.git("rev-list", "--count", head, `^${base}`));
  }

  #mergesCleanly({ base, head }) {
    try {
      this.git("merge-tree", "--write-tree", base, head);
      return true;
    } catch (error) {
      if (error.status === 1) return false;
      throw error;
    }
  }
}

function checkBody(body) {
  if (!body || body.length > 65_536) throw invalid("body is empty or too long (maximum is 65536 characters)");
  return body;
}
