import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Developer",
  GIT_AUTHOR_EMAIL: "developer@example.com",
  GIT_COMMITTER_NAME: "Developer",
  GIT_COMMITTER_EMAIL: "developer@example.com",
};

export const git = (cwd, ...args) => execFileSync("git", args, { cwd, env: ENV, encoding: "utf8", stdio: "pipe" }).trimEnd();

/** `null` deletes a file. */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    if (content === null) rmSync(join(folder, path));
    else writeFileSync(join(folder, path), content);
  }
}

/** A person's working copy at `path`, and its bare `origin`. */
export class Repository {
  constructor(folder, { files = { "README.md": "# Sample\n" }, base = "main" } = {}) {
    this.base = base;
    this.path = join(folder, "copy");
    this.origin = join(folder, "origin.git");
    mkdirSync(this.path, { recursive: true });
    git(folder, "init", "-q", "--bare", "--template=", "-b", base, this.origin);
    this.git("init", "-q", "--template=", "-b", base);
    this.git("remote", "add", "origin", this.origin);
    if (Object.keys(files).length > 0) this.#commitAndPush(base, files, "Start");
  }

  /** Git in the working copy. */
  git(...args) {
    return git(this.path, ...args);
  }

  /** Git in the origin. */
  remote(...args) {
    return git(this.origin, ...args);
  }

  head(branch = this.base) {
    return this.remote("rev-parse", `refs/heads/${branch}`);
  }

  files(branch = this.base) {
    return this.remote("ls-tree", "-r", "--name-only", branch).split("\n");
  }

  read(path, branch = this.base) {
    return this.remote("show", `${branch}:${path}`);
  }

  /** A person commits on top of one of the origin's branches and pushes. Gives the commit's id. */
  push(files, { branch = this.base, message = `Change ${Object.keys(files).join(", ")}` } = {}) {
    this.git("fetch", "-q", "origin", branch);
    this.git("checkout", "-q", "-B", branch, "FETCH_HEAD");
    return this.#commitAndPush(branch, files, message);
  }

  #commitAndPush(branch, files, message) {
    writeFiles(this.path, files);
    this.git("add", "-A");
    this.git("commit", "-q", "-m", message);
    this.git("push", "-q", "origin", branch);
    return this.git("rev-parse", "HEAD");
  }
}
