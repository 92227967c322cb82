import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Workplace } from "../../../shared/agent/conversation.ts";
import type { AgentHost, CommandResult } from "../../../shared/agent/host.ts";
import type { Git } from "../../../shared/git/run.ts";
import { adminFolder, gitDirOf } from "../../../shared/git/worktrees.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import { refFolderOf, type Slot } from "../slots.ts";
import { RANGE_SIZE } from "./ports.ts";

/** Where a slot is on this host, and the only way to run anything in it. */
export class Site {
  readonly directory: string;
  /** The default checkout. */
  readonly git: Git;
  readonly gitDir: string;
  /** One private home serves `setup` and the agent, so the agent finds what `setup` installed and configured. */
  readonly key: string;

  constructor(
    readonly slot: Slot,
    runtime: Runtime,
    private readonly agents: AgentHost,
    git: Git,
  ) {
    this.directory = runtime.home.path("projects", slot.project, "pods", slot.id);
    this.git = git.at(runtime.home.checkout(slot.project));
    this.gitDir = gitDirOf(this.git);
    this.key = `pod-${slot.id}`;
  }

  get usesLfs(): boolean {
    return existsSync(join(this.gitDir, "lfs", "objects"));
  }

  get workplace(): Workplace {
    const { port } = this.slot;
    const env = port === null ? undefined : { PORT: `${port}`, FLEET_PORT_START: `${port}`, FLEET_PORT_END: `${port + RANGE_SIZE - 1}` };
    return { directory: this.directory, gitDir: this.gitDir, ownRefs: refFolderOf(this.slot), env };
  }

  /** Deletes the lock files that a killed git leaves. Nothing may be running in the checkout. */
  async unlock(branch: string): Promise<void> {
    const admin = adminFolder(this.gitDir, this.directory);
    const locked = [join(admin, "index"), join(admin, "HEAD"), join(admin, "ORIG_HEAD"), join(this.gitDir, "refs", "heads", branch)];
    await Promise.all(locked.map((file) => rm(`${file}.lock`, { force: true, recursive: true })));
  }

  /** Runs a command in the sandbox, for at most `commandMinutes`. */
  async run(command: string, signal?: AbortSignal, args?: string[]): Promise<CommandResult> {
    const { workplace, key } = this;
    const result = await this.agents.runCommand({ command, args, workplace, project: this.slot.project, key, signal });
    signal?.throwIfAborted();
    return result;
  }

  /** Runs one of Fleet's own shell scripts in the sandbox and gives its output. Throws if it fails. */
  async script(script: string, args: string[]): Promise<string> {
    const { code, output } = await this.run("sh", undefined, ["-ec", script, "sh", ...args]);
    if (code !== 0) throw new Error(output.trim() || `exit code ${code}`);
    return output;
  }
}
