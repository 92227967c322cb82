/**
 * A strict stand-in for GitHub: the REST calls that Fleet makes, git over HTTP, and signed webhooks.
 *
 *   const github = await startGitHub();
 *   const fleet = await startFleet({ config: { github: { apiUrl: github.apiUrl } }, env: { GITHUB_TOKEN: github.token } });
 *   const hosted = await github.createRepository("acme/api", folder); // the project's source is then "acme/api"
 *   hosted.checkRun(hosted.pull(1).head, "test", "failure", { log: "1 failed" });
 *   hosted.review(1, { by: "maintainer", state: "CHANGES_REQUESTED", body: "Add a test" });
 *   await github.close(); // fails if any call was unknown or malformed
 *
 * See github-repository.ts for what people and CI can do, and for each repository's settings.
 */
import { createHash, createHmac, createVerify, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { serveGit } from "./github-git.ts";
import { Failure, HostedRepository, must } from "./github-repository.ts";
import { repositoryRoutes } from "./github-routes.ts";
import { git } from "./repository.ts";

const newToken = (prefix) => `${prefix}_${randomBytes(18).toString("hex")}`;

class GitHub {
  token = newToken("ghp");
  /** Logins by token. Delete a token to expire it, and set it again to renew it. */
  tokens = new Map([[this.token, "fleet-user"]]);
  /** Every API call so far, as `{call: "GET /repos/acme/api", status}`. */
  requests = [];
  /** Calls counted against the primary rate limit: all but those answered with 304. */
  spent = 0;
  rateLimit = 5000;
  /** `{id, publicKey}` lets a GitHub App sign in. */
  app = null;

  #folder = mkdtempSync(join(tmpdir(), "fleet-github-"));
  #repositories = new Map();
  #faults = [];
  #webhooks = [];
  #mistakes = [];
  #server;

  async listen() {
    this.#server = serve({ fetch: this.#routes().fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
    // While a test's git commands block this process, an idle connection would time out just as a client reuses it.
    this.#server.keepAliveTimeout = 0;
    await once(this.#server, "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    this.apiUrl = `${this.url}/api/v3`;
    return this;
  }

  /** A copy of the branches of the repository at `from`, or an empty repository. */
  async createRepository(name, from) {
    const path = mkdtempSync(join(this.#folder, "repository-"));
    git(path, "init", "-q", "--bare", "--template=", "-b", from ? git(from, "symbolic-ref", "--short", "HEAD") : "main");
    if (from) git(path, "fetch", "-q", from, "refs/heads/*:refs/heads/*");
    return this.host(name, path);
  }

  /** Serves a bare repository where it is, such as a `Repository`'s origin, so that its `push` is a person's push here. */
  host(name, path) {
    const notify = (event, payload) => this.#notify(repository, event, payload);
    const repository = new HostedRepository({ name, path, scratch: this.#folder, notify });
    this.#repositories.set(name.toLowerCase(), repository);
    return repository;
  }

  repository(name) {
    return must(this.#repositories.get(name.toLowerCase()));
  }

  /** The old name redirects from now on. */
  rename(name, newName) {
    this.#repositories.set(newName.toLowerCase(), Object.assign(this.repository(name), { name: newName }));
  }

  /** As `{number, state, merged, branch, target, head, title, body, draft, reviewers, reviews, inline, comments}`. */
  pulls(name) {
    this.repository(name).refresh();
    return this.repository(name).pulls;
  }

  calls(pattern) {
    return this.requests.filter(({ call }) => pattern.test(call));
  }

  /**
   * Spoils the next call that matches, such as `/^POST .*\/pulls$/`: it gets `status`, or with `drop` its connection is cut, as by a
   * time-out. With `afterEffect` the call is carried out first. `body` replaces the answer's text alone.
   * `before` runs first, and alone makes a race with the call.
   */
  fail(pattern, { status, message = "Server Error", headers, drop = false, afterEffect = false, body, before } = {}) {
    this.#faults.push({ pattern, status, message, headers, drop, afterEffect, body, before });
  }

  addWebhook(url, secret) {
    this.#webhooks.push({ url, secret });
  }

  async close() {
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
    if (this.#mistakes.length > 0) throw new Error(`The GitHub stand-in was called wrongly:\n${this.#mistakes.join("\n")}`);
  }

  /** As on GitHub, a delivery that fails is not sent again. */
  #notify({ id, name }, event, payload) {
    const issue = payload.issue && { ...payload.issue, html_url: `${this.url}/${name}/issues/${payload.issue.number}` };
    const body = JSON.stringify({ sender: { login: "maintainer", type: "User" }, ...payload, issue, repository: { id, full_name: name } });
    const deliver = async ({ url, secret }) => {
      const headers = {
        "content-type": "application/json",
        "x-github-event": event,
        "x-github-delivery": randomUUID(),
        "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
      };
      return (await fetch(url, { method: "POST", headers, body }).catch(() => ({ status: 0 }))).status;
    };
    return Promise.all(this.#webhooks.map(deliver));
  }

  #routes() {
    const app = new Hono();
    const repositoryOf = (c) => this.repository(`${c.req.param("owner")}/${c.req.param("repo").replace(/\.git$/, "")}`);
    app.onError((error, c) => {
      if (!(error instanceof Failure)) this.#mistakes.push(`${c.req.method} ${c.req.path}: ${error.stack}`);
      return c.json({ message: error.message, errors: error.errors }, error instanceof Failure ? error.status : 500);
    });
    app.use("/api/v3/*", (c, next) => this.#recordAndSpoil(c, next));

    app.get("/api/v3/repos/:owner/:repo/installation", (c) => this.#asApp(c, () => ({ id: repositoryOf(c).id })));
    app.post("/api/v3/app/installations/:id/access_tokens", (c) =>
      this.#asApp(c, () => {
        const token = newToken("ghs");
        this.tokens.set(token, "fleet[bot]");
        return { token, expires_at: new Date(Date.now() + 3_600_000).toISOString(), permissions: {}, repository_selection: "all" };
      }),
    );

    app.use("/api/v3/repos/:owner/:repo/*", async (c, next) => {
      c.set("user", this.tokens.get(c.req.header("authorization")?.split(" ")[1]));
      if (!c.get("user")) throw new Failure(401, "Bad credentials");
      if (c.req.header("x-github-api-version") !== "2022-11-28") throw new Error("The API version is not pinned");
      const repository = repositoryOf(c);
      const asked = `${c.req.param("owner")}/${c.req.param("repo")}`;
      if (asked.toLowerCase() !== repository.name.toLowerCase())
        return c.redirect(c.req.url.replace(asked, repository.name), c.req.method === "GET" ? 301 : 307);
      c.set("repository", repository);
      return this.#meter(c, next);
    });
    const routes = repositoryRoutes(() => this.url);
    app.route("/api/v3/repos/:owner/:repo", routes);

    app.get("/logs/:id", (c) => {
      const runs = [...this.#repositories.values()].flatMap((repository) => repository.runs);
      return c.text(must(runs.find(({ id }) => id === Number(c.req.param("id")))).log);
    });
    app.all("/:owner/:repo/:rest{info/refs|git-upload-pack|git-receive-pack}", (c) => {
      const [, token] = atob(c.req.header("authorization")?.split(" ")[1] ?? "").split(":");
      if (!this.tokens.has(token)) return c.text("Invalid username or token.", 401, { "www-authenticate": 'Basic realm="GitHub"' });
      return serveGit(c, repositoryOf(c), `/${c.req.param("rest")}`);
    });
    app.all("*", () => {
      throw new Error("Unknown route");
    });
    return app;
  }

  async #recordAndSpoil(c, next) {
    const call = `${c.req.method} ${c.req.path.replace("/api/v3", "")}`;
    const at = this.#faults.findIndex(({ pattern }) => pattern.test(call));
    const fault = at === -1 ? {} : this.#faults.splice(at, 1)[0];
    await fault.before?.();
    if (fault.afterEffect || !(fault.status || fault.drop)) await next();
    if (fault.drop) c.env.incoming.socket.destroy();
    if (fault.status || fault.drop) c.res = c.json({ message: fault.message }, fault.status ?? 504, fault.headers);
    if (fault.body !== undefined) c.res = new Response(fault.body, c.res);
    this.requests.push({ call, status: c.res.status });
  }

  /** ETags, and the primary rate limit. */
  async #meter(c, next) {
    if (this.spent >= this.rateLimit) {
      const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.ceil(Date.now() / 1000) + 3600) };
      return c.json({ message: "API rate limit exceeded" }, 403, headers);
    }
    await next();
    if (c.req.method === "GET" && c.res.status === 200) {
      const body = await c.res.clone().text();
      const etag = `W/"${createHash("sha1").update(body).digest("hex")}"`;
      if (c.req.header("if-none-match") === etag) c.res = new Response(null, { status: 304 });
      c.header("etag", etag);
    }
    if (c.res.status !== 304) this.spent++;
    c.header("x-ratelimit-remaining", String(this.rateLimit - this.spent));
  }

  #asApp(c, answer) {
    const [header, claims = "", signature = ""] = c.req.header("authorization")?.split(" ")[1].split(".") ?? [];
    const signed = this.app && createVerify("RSA-SHA256").update(`${header}.${claims}`).verify(this.app.publicKey, signature, "base64url");
    if (!signed || String(JSON.parse(Buffer.from(claims, "base64url")).iss) !== String(this.app.id))
      throw new Failure(401, "A JSON web token could not be decoded");
    return c.json(answer(), c.req.method === "POST" ? 201 : 200);
  }
}

export const startGitHub = () => new GitHub().listen();
