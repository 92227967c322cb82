import { type ChildProcess, execFile } from "node:child_process";

/** No hook, monitor or editor may run: the files that git works on here were written by agents. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.quotePath=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "commit.gpgSign=false",
  // One for each core.
  "checkout.workers=0",
];
const UNATTENDED = { GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", GIT_EDITOR: "true", LC_ALL: "C", SSH_ASKPASS_REQUIRE: "never" };
const IDENTITY = {
  GIT_AUTHOR_NAME: "Fleet",
  GIT_AUTHOR_EMAIL: "fleet@localhost",
  GIT_COMMITTER_NAME: "Fleet",
  GIT_COMMITTER_EMAIL: "fleet@localhost",
};
const REDIRECTS = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"];
const TIMEOUT_MS = 30 * 60_000;

export type Environment = Record<string, string | undefined>;

export interface GitOptions {
  input?: string;
  env?: Environment;
  /** Exit codes beside 0 that are answers rather than faults. */
  allow?: number[];
}

export interface GitResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Gives a running command its input, and waits for its end. */
export type Started = (input?: string) => Promise<GitResult>;

export class GitError extends Error {
  constructor(
    command: string,
    readonly result: GitResult,
  ) {
    super(`git ${command} failed: ${result.stderr.trim() || result.stdout.trim() || `exit code ${result.code}`}`);
  }
}

/** Git in one folder, outside the sandbox. Never point it at a folder that an agent can write. */
export class Git {
  readonly env: Environment;

  constructor(
    readonly directory: string,
    env: Environment,
  ) {
    this.env = { ...IDENTITY, ...env, ...UNATTENDED, GIT_NO_REPLACE_OBJECTS: "1" };
    for (const name of REDIRECTS) delete this.env[name];
  }

  at(directory: string): Git {
    return new Git(directory, this.env);
  }

  exec(args: string[], options: GitOptions = {}): Promise<GitResult> {
    return this.start(args, options)(options.input);
  }

  /** Starts a command ahead of its input. */
  start(args: string[], { env, allow = [] }: Omit<GitOptions, "input"> = {}): Started {
    const all = ["-C", this.directory, ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
    let child: ChildProcess | undefined;
    const ended = new Promise<GitResult>((resolve, reject) => {
      child = execFile("git", all, { env: { ...this.env, ...env }, maxBuffer: 1 << 29, timeout: TIMEOUT_MS }, (error, stdout, stderr) => {
        const code = error ? (typeof error.code === "number" ? error.code : -1) : 0;
        const result = { code, stdout, stderr: stderr || (code === -1 ? error!.message : "") };
        if (code === 0 || allow.includes(code)) resolve(result);
        else reject(new GitError(args[0]!, result));
      });
    });
    // Git may exit before it has its input; the exit code then tells why.
    ended.catch(() => {});
    return (input) => (child?.stdin?.on("error", () => {}).end(input), ended);
  }

  /** The output, without its final newline. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.exec(args, options)).stdout.replace(/\n$/, "");
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.text(args, options)).split("\n").filter(Boolean);
  }

  /** The id of a revision, or null if there is none. */
  async resolve(revision: string): Promise<string | null> {
    return (await this.text(["rev-parse", "--quiet", "--verify", "--end-of-options", revision], { allow: [1] })) || null;
  }
}
