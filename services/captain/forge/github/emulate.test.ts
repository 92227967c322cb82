// A second opinion on the shapes of Fleet's calls, from an emulator that someone else wrote.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { createEmulator } from "emulate";
import getPort from "get-port";
import { Hono } from "hono";
import { proxy } from "hono/proxy";
import { expect, it, onTestFinished } from "vitest";
import { forgeFor } from "../../../../test/harness/github-bench.ts";

const seed = {
  tokens: { "fleet-token": { login: "acme", scopes: ["repo"] }, "maintainer-token": { login: "maintainer", scopes: ["repo"] } },
  github: { users: [{ login: "acme" }, { login: "maintainer" }], repos: [{ owner: "acme", name: "api", auto_init: true }] },
};

/** The emulator has no commit statuses, so that one call is answered in front of it. */
async function startEmulator() {
  const port = await getPort({ host: "127.0.0.1" });
  const emulator = await createEmulator({ service: "github", port, seed });
  const front = new Hono()
    .get("/repos/acme/api/commits/:sha/status", (c) => c.json({ state: "pending", total_count: 0, statuses: [] }))
    .all("*", (c) => proxy(Object.assign(new URL(c.req.url), { port }), c.req));
  const server = serve({ fetch: front.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await emulator.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

it("opens, watches and lands a pull request on the emulate package's GitHub", async () => {
  const folder = mkdtempSync(join(tmpdir(), "fleet-emulate-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const apiUrl = await startEmulator();
  const call = async (method, path, body, token = "fleet-token") => {
    const init = { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
    const response = await fetch(`${apiUrl}/repos/acme/api${path}`, init);
    expect(response.ok, `${method} ${path}`).toBe(true);
    return response.json().catch(() => null);
  };
  const base = (await call("GET", "/git/ref/heads/main")).object.sha;
  for (const branch of ["fleet/one", "release"]) await call("POST", "/git/refs", { ref: `refs/heads/${branch}`, sha: base });
  const head = (await call("PUT", "/contents/a.txt", { branch: "fleet/one", message: "Add a", content: btoa("a\n") })).commit.sha;
  await call("PUT", "/collaborators/maintainer", { permission: "push" });

  const { forge, remotes } = await forgeFor(folder, "acme/api", { github: { apiUrl }, env: { GITHUB_TOKEN: "fleet-token" } });
  const proposal = { branch: "fleet/one", target: "release", title: "Add a", body: "Adds it.", draft: false, reviewers: ["maintainer"] };
  const { number } = await forge.ensurePull(proposal);
  expect((await forge.ensurePull(proposal)).number).toBe(number);
  const pull = { number, branch: "fleet/one", target: "main", head, base };
  await forge.retarget(pull, "main");
  await forge.setLinks(pull, "With web#1");
  await forge.comment(pull, "news", "Updated.");
  await forge.comment(pull, "news", "Updated.");
  expect(await call("GET", `/pulls/${number}`)).toMatchObject({
    body: expect.stringMatching(/^Adds it\.[^]*With web#1/),
    requested_reviewers: [{ login: "maintainer" }],
  });

  expect(await call("GET", `/issues/${number}/comments`)).toHaveLength(1);

  const review = { event: "REQUEST_CHANGES", body: "One thing", comments: [{ path: "a.txt", position: 1, body: "Why?" }] };
  await call("POST", `/pulls/${number}/reviews`, review, "maintainer-token");
  const output = { title: "Failed", summary: "1 test failed" };
  await call("POST", "/check-runs", { name: "test", head_sha: head, status: "completed", conclusion: "failure", output });
  const state = await forge.look(pull);
  expect(state).toMatchObject({ state: "open", head, target: "main", changesRequested: true, checks: [{ name: "test", state: "failed" }] });
  expect(state.feedback).toMatchObject([{ author: "maintainer", comments: [{ text: "One thing" }, { text: "Why?", path: "a.txt" }] }]);
  expect(await forge.logOf(state.checks[0])).toBe("Failed\n1 test failed");
  expect(await forge.rerun(state.checks[0])).toBeUndefined();

  expect(await forge.land(pull, { head, method: "squash", title: "Add a" }, (write) => write())).toBe("merged");
  expect((await forge.look(pull)).state).toBe("merged");

  const issue = await call("POST", "/issues", { title: "Add b", body: "Please." });
  expect(await remotes.issue("acme/api", issue.number)).toEqual({ title: "Add b", body: "Please.", url: issue.html_url });
});
