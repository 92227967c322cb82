import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { Failure, invalid, must, userOf } from "./github-repository.ts";

const latestBy = (items, key) => [...new Map(items.map((item) => [item[key], item])).values()];

/** The calls below /repos/OWNER/REPO. `webUrl` gives the server's address. */
export function repositoryRoutes(webUrl) {
  const app = new Hono();
  const merges = new Map();
  const on = (method, path, handler) =>
    app.on(method, path, async (c) => {
      const text = await c.req.text();
      const repository = c.get("repository");
      const pull = c.req.param("number") && repository.pull(c.req.param("number"));
      return handler(c, { repository, pull, input: text ? JSON.parse(text) : {}, user: c.get("user") });
    });

  function page(c, items) {
    const size = Math.min(Number(c.req.query("per_page") ?? 30), 100);
    const number = Number(c.req.query("page") ?? 1);
    const next = new URL(c.req.url);
    next.searchParams.set("page", number + 1);
    if (items.length > number * size) c.header("link", `<${next}>; rel="next"`);
    return items.slice((number - 1) * size, number * size);
  }

  const listed = ({ name }, pull) => ({
    number: pull.number,
    html_url: `${webUrl()}/${name}/pull/${pull.number}`,
    state: pull.state,
    title: pull.title,
    body: pull.body,
    draft: pull.draft,
    user: userOf(pull.author),
    merged_at: pull.mergedAt ?? null,
    head: { ref: pull.branch, sha: pull.head },
    base: { ref: pull.target, sha: pull.base },
  });
  const whole = (repository, pull) => ({
    ...listed(repository, pull),
    merged: pull.merged,
    mergeable: repository.mergeable(pull),
    stack: pull.stack,
  });
  const runOf = (c, repository) => must(repository.runs.find(({ id }) => id === Number(c.req.param("id"))));
  const shown = ({ name }, run) => ({ ...run, log: undefined, html_url: `${webUrl()}/${name}/runs/${run.id}` });

  on("GET", "/", (c, { repository: { id, name } }) => c.json({ id, full_name: name, clone_url: `${webUrl()}/${name}.git` }));

  on("GET", "/pulls", (c, { repository }) => {
    repository.refresh();
    const { state = "open", head = "" } = c.req.query();
    const wanted = repository.pulls
      .filter((pull) => state === "all" || pull.state === state)
      .filter((pull) => !head.includes(":") || head === `${repository.name.split("/")[0]}:${pull.branch}`);
    return c.json(page(c, wanted.toReversed()).map((pull) => listed(repository, pull)));
  });
  on("POST", "/pulls", (c, { repository, input, user }) => c.json(whole(repository, repository.openPull(input, user)), 201));
  on("GET", "/pulls/:number", (c, { repository, pull }) => c.json(whole(repository, pull)));
  on("PATCH", "/pulls/:number", (c, { repository, pull, input }) => {
    repository.edit(pull, input);
    return c.json(whole(repository, pull));
  });
  on("POST", "/pulls/:number/requested_reviewers", (c, { repository, pull, input: { reviewers = [], team_reviewers = [] } }) => {
    if (reviewers.includes(pull.author)) throw new Failure(422, "Review cannot be requested from pull request author.");
    if (reviewers.some((login) => !repository.permissions[login]) || team_reviewers.some((team) => !repository.teams.includes(team)))
      throw new Failure(422, "Reviews may only be requested from collaborators.");
    pull.reviewers = [...new Set([...pull.reviewers, ...reviewers, ...team_reviewers])];
    return c.json(listed(repository, pull), 201);
  });

  on("PUT", "/pulls/:number/merge", (c, { repository, pull, input }) => {
    if (repository.mergeQueue) throw new Failure(405, "Repository rule violations found\n\nChanges must be made through the merge queue");
    if (pull.stack) throw new Failure(405, "Stacked pull requests cannot be merged with this endpoint");
    if (repository.protection) throw new Failure(405, repository.protection);
    if (input.sha && input.sha !== pull.head) throw new Failure(409, "Head branch was modified. Review and try the merge again.");
    return c.json({ merged: true, sha: repository.merge(pull.number, input.merge_method, input.commit_title) });
  });
  // A queued pull request stays open until the test calls `merge`.
  on("PUT", "/pulls/:number/merge-async", (c, { repository, pull, input }) => {
    if (pull.merged || pull.queued) return c.json({ status: pull.merged ? "merged" : "enqueued", details: { message: "Already done" } });
    if (pull.draft || pull.state !== "open") return c.json({ status: "failed", details: { message: "Not ready to merge" } }, 400);
    const uuid = randomUUID();
    const failure = repository.protection ?? (input.sha && input.sha !== pull.head ? "Head branch was modified" : null);
    if (!failure && repository.mergeQueue) pull.queued = true;
    else if (!failure) repository.merge(pull.number, input.merge_method, input.commit_title);
    merges.set(uuid, { status: failure ? "failed" : pull.queued ? "enqueued" : "merged", details: { message: failure ?? "Done" } });
    return c.json({ status: "pending", details: { message: "Accepted", uuid } }, 202);
  });
  on("GET", "/pulls/:number/merge-async/:uuid", (c) => c.json(must(merges.get(c.req.param("uuid")))));

  on("GET", "/pulls/:number/reviews", (c, { pull }) => c.json(page(c, pull.reviews)));
  on("GET", "/pulls/:number/comments", (c, { pull }) => c.json(page(c, pull.inline)));
  on("POST", "/pulls/:number/comments/:id/replies", (c, { repository, pull, input, user }) =>
    c.json(repository.reply(pull.number, c.req.param("id"), input.body, user), 201),
  );
  on("GET", "/issues/:number/comments", (c, { pull }) => c.json(page(c, pull.comments)));
  on("POST", "/issues/:number/comments", (c, { repository, pull, input, user }) =>
    c.json(repository.comment(pull.number, input.body, user), 201),
  );
  on("GET", "/issues/:number/timeline", (c, { pull }) => c.json(page(c, pull.timeline)));
  on("GET", "/issues/:issue", (c, { repository }) => {
    const issue = must(repository.issues.find(({ number }) => number === Number(c.req.param("issue"))));
    return c.json({ ...issue, html_url: `${webUrl()}/${repository.name}/issues/${issue.number}` });
  });
  on("GET", "/collaborators/:login/permission", (c, { repository }) => {
    const login = c.req.param("login");
    must(login !== "ghost");
    return c.json({ permission: repository.permissions[login] ?? "read", user: userOf(login) });
  });

  on("GET", "/commits/:sha/check-runs", (c, { repository }) => {
    const ofCommit = repository.runs.filter((run) => run.head_sha === c.req.param("sha"));
    const runs = latestBy(ofCommit, "name");
    return c.json({ total_count: runs.length, check_runs: page(c, runs).map((run) => shown(repository, run)) });
  });
  on("GET", "/commits/:sha/status", (c, { repository }) => {
    const ofCommit = repository.statuses.filter(({ sha }) => sha === c.req.param("sha"));
    const statuses = latestBy(ofCommit, "context");
    const has = (...states) => statuses.some(({ state }) => states.includes(state));
    const state = has("failure", "error") ? "failure" : has("pending") || statuses.length === 0 ? "pending" : "success";
    return c.json({ state, total_count: statuses.length, statuses: page(c, statuses) });
  });
  on("GET", "/check-runs/:id", (c, { repository }) => c.json(shown(repository, runOf(c, repository))));
  on("GET", "/actions/jobs/:id/logs", (c, { repository }) => {
    const run = runOf(c, repository);
    must(run.app.slug === "github-actions");
    if (run.log === null) throw new Failure(410, "The logs have expired");
    return c.redirect(`${webUrl()}/logs/${run.id}`);
  });
  const rerun =
    (isActions) =>
    (c, { repository }) => {
      const run = runOf(c, repository);
      must((run.app.slug === "github-actions") === isActions);
      if (run.status !== "completed") throw invalid("This check is still running");
      repository.reruns.push(run.id);
      repository.checkRun(run.head_sha, run.name, null, { app: run.app.slug });
      return c.json({}, 201);
    };
  on("POST", "/actions/jobs/:id/rerun", rerun(true));
  on("POST", "/check-runs/:id/rerequest", rerun(false));
  return app;
}
