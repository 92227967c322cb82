import { spawn } from "node:child_process";
import { constants } from "node:os";
import type { Duplex, Readable, Writable } from "node:stream";
import type { Variables } from "./environment.ts";

const DRAIN_MS = 500;
const KEPT = 64_000;

/** Bubblewrap misses the death of a parent that dies as it starts, so the program waits for proof that Fleet outlived that moment. */
const HANDSHAKE = 'echo >&3 && read -r _ <&3 && exec "$@" 3>&-';

/** Without a sandbox, a watcher kills every process group under the program once Fleet's end of descriptor 3 closes. */
const WATCHER = `trap "" HUP INT TERM
(
  read -r _ <&3
  for group in $(ps -A -o pid= -o ppid= -o pgid= | awk -v root=$$ '{ up[$1] = $2; group[$1] = $3 }
    END { for (p in group) for (q = p; q > 1; q = up[q]) if (q == root && group[p] != root) print group[p] }')
  do kill -s KILL -- "-$group"; done
  kill -s KILL 0
) </dev/null >/dev/null 2>&1 &
trap - HUP INT TERM
exec "$@" 3>&-`;

export interface TreeOptions {
  argv: string[];
  directory: string;
  env: Variables;
  /** The command line that contains the program. */
  sandbox?: string[];
}

function killGroup(group: number): void {
  try {
    process.kill(-group, "SIGKILL");
  } catch {
    // It is empty.
  }
}

/**
 * A program and everything that it starts. None of it outlives the program, `kill`, or this process. Without a sandbox
 * that holds only for what stays in the program's process group, or still descends from it.
 */
export class ProcessTree {
  readonly stdin: Writable;
  readonly stdout: Readable;
  /** The exit code, as a shell would give it, once the tree is gone. */
  readonly ended: Promise<number>;
  readonly kill: () => Promise<number>;
  private tail = "";

  constructor({ argv, directory, env, sandbox }: TreeOptions) {
    const [program, ...args] = [...(sandbox ?? []), "/bin/sh", "-c", sandbox ? HANDSHAKE : WATCHER, "fleet", ...argv];
    const child = spawn(program!, args, { cwd: directory, env, detached: true, stdio: ["pipe", "pipe", "pipe", "pipe"] });
    if (!child.stdio) {
      child.on("error", () => {});
      throw new Error("Fleet has too many files open to start a program. Raise the limit (ulimit -n), or lower maxAgents.");
    }
    const lifeline = child.stdio[3] as Duplex;
    // A broken pipe only says that the program has ended; `ended` tells how.
    for (const stream of child.stdio) stream?.on("error", () => {});
    lifeline.once("data", () => lifeline.write("\n"));
    this.stdin = child.stdin;
    this.stdout = child.stdout;
    this.keep(child.stderr);
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => {
        this.tail += error.message;
        resolve(127);
      });
      child.on("exit", () => {
        lifeline.destroy();
        // Bubblewrap's child waits for ever, with the pipes open, for a parent that is killed as it starts.
        if (sandbox) killGroup(child.pid!);
        // Only outside a sandbox can a stray process hold the pipes open. The immediate lets a busy loop read them first.
        if (!sandbox) setTimeout(() => setImmediate(() => child.stdio.forEach((stream) => stream?.destroy())), DRAIN_MS).unref();
      });
      child.on("close", (code, signal) => resolve(code ?? 128 + constants.signals[signal!]));
    });
    this.kill = () => {
      lifeline.destroy();
      if (sandbox) child.kill("SIGKILL");
      return this.ended;
    };
  }

  /** The end of stderr, and of whatever else is kept. Not yet redacted. */
  get output(): string {
    return this.tail;
  }

  keep(stream: Readable): void {
    stream.setEncoding("utf8").on("data", (text: string) => (this.tail = (this.tail + text).slice(-KEPT)));
  }

  /** Runs with no input until the end, or until the signal. */
  async finish(signal?: AbortSignal): Promise<number> {
    const kill = (): void => void this.kill();
    this.stdin.end();
    this.keep(this.stdout);
    if (signal?.aborted) kill();
    signal?.addEventListener("abort", kill);
    return this.ended.finally(() => signal?.removeEventListener("abort", kill));
  }
}
