import { isAbsolute } from "node:path";
import { LIMITS } from "../protocol/limits.ts";
import { causeOf } from "../protocol/refusal.ts";
import type { Runtime } from "../runtime/service.ts";
import type { Conversation, ConversationSpec, Workplace } from "./conversation.ts";
import { HostedConversation, type Surroundings } from "./hosted-conversation.ts";
import { Launcher } from "./sandbox/launcher.ts";
import { Slots } from "./slots.ts";
import { ToolServer } from "./tool-server.ts";

export interface CommandRequest {
  /** A shell command or, with `args`, a program. */
  command: string;
  args?: string[];
  workplace: Workplace;
  project?: string;
  /** Names its private home. */
  key: string;
  signal?: AbortSignal;
  /** Default: `commandMinutes`. */
  timeoutMs?: number;
}

export interface CommandResult {
  /** 124 when it ran out of time, and 126 when it could not be started. */
  code: number;
  /** The end of stdout and stderr together, redacted. */
  output: string;
}

/** The one place where an agent or a command is started. */
export class AgentHost {
  private stopping = false;

  private constructor(private readonly around: Surroundings) {}

  static async start(runtime: Runtime, env: NodeJS.ProcessEnv): Promise<AgentHost> {
    const tools = new ToolServer(runtime.secrets, runtime.log);
    await tools.listen();
    const launcher = new Launcher(runtime, env);
    const host = new AgentHost({ runtime, env, launcher, tools, slots: new Slots(() => runtime.config().maxAgents) });
    runtime.onShutdown(async () => {
      host.stopping = true;
      tools.close();
      await launcher.killAll();
    });
    return host;
  }

  /** Starts nothing until the first turn. */
  open(spec: ConversationSpec): Conversation {
    const conversation = new HostedConversation(this.around, spec);
    return {
      turn: (request) => this.unlessStopping(() => conversation.turn(request)),
      warm: () => void (this.stopping || conversation.warm()),
      interrupt: () => conversation.interrupt(),
      close: (options) => conversation.close(options),
    };
  }

  runCommand(request: CommandRequest): Promise<CommandResult> {
    return this.unlessStopping(() => this.execute(request));
  }

  /** Deletes a private home, and with it the agent's memory of its conversation. */
  forget(key: string): Promise<void> {
    return this.around.launcher.forget(key);
  }

  /** Work that a shutdown cuts short has no outcome, as after a kill: it must be taken up again, and not recorded as failed. */
  private async unlessStopping<T>(work: () => Promise<T>): Promise<T> {
    const result = this.stopping ? undefined : await work();
    return this.stopping ? new Promise(() => {}) : result!;
  }

  private async execute({ command, args, workplace, project, key, signal, timeoutMs }: CommandRequest): Promise<CommandResult> {
    const { runtime, launcher } = this.around;
    const limit = Math.min(timeoutMs ?? runtime.config().commandMinutes * 60_000, 2 ** 31 - 1);
    let late = false;
    let timer: NodeJS.Timeout | undefined;
    try {
      await launcher.check();
      // One stream for both keeps the lines in the order in which they were printed.
      const argv = args ? [command, ...args] : [launcher.shell, "-c", `exec 2>&1; ${command}`];
      const tree = launcher.launch({ key, project, workplace, argv, programs: args && isAbsolute(command) ? [command] : [] });
      timer = setTimeout(() => {
        late = true;
        void tree.kill();
      }, limit);
      const code = await tree.finish(signal);
      const note = late
        ? `\nFleet stopped the command after ${Math.round(limit / 1000)} seconds. If it needs longer, raise commandMinutes.`
        : "";
      return { code: late ? 124 : code, output: runtime.secrets.redact(tree.output + note).slice(-LIMITS.output) };
    } catch (error) {
      return { code: 126, output: runtime.secrets.redact(causeOf(error)) };
    } finally {
      clearTimeout(timer);
    }
  }
}
