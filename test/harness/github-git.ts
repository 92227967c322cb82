import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Answers one request of git's smart HTTP protocol through `git http-backend`. `rest` is the path within the repository. */
export async function serveGit(c, repository, rest) {
  const hooks = join(repository.scratch, "hooks");
  if (repository.rejectsPushes) {
    mkdirSync(hooks, { recursive: true });
    writeFileSync(join(hooks, "pre-receive"), '#!/bin/sh\necho "$REJECTION" >&2\nexit 1\n', { mode: 0o755 });
  }
  const body = Buffer.from(await c.req.arrayBuffer());
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_PROJECT_ROOT: repository.path,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: c.req.header("git-protocol"),
    PATH_INFO: rest,
    QUERY_STRING: new URL(c.req.url).search.slice(1),
    REQUEST_METHOD: c.req.method,
    CONTENT_TYPE: c.req.header("content-type"),
    HTTP_CONTENT_ENCODING: c.req.header("content-encoding"),
    REMOTE_USER: "fleet-user",
    REJECTION: repository.rejectsPushes ?? "",
  };
  const settings = ["receive.autogc=false", ...(repository.rejectsPushes ? [`core.hooksPath=${hooks}`] : [])];
  const args = [...settings.flatMap((setting) => ["-c", setting]), "http-backend"];
  // The backend reports a failure in its output as well as by its exit code.
  const output = await new Promise((resolve) => {
    execFile("git", args, { env, encoding: "buffer", maxBuffer: 1 << 28 }, (_error, stdout) => resolve(stdout))
      .stdin.on("error", () => {})
      .end(body);
  });
  if (rest === "/git-receive-pack") repository.refresh();
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const headers = new Headers(lines.map((line) => line.split(": ", 2)));
  return new Response(output.subarray(end + 4), { status: parseInt(headers.get("status") ?? "200"), headers });
}
