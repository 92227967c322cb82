import type { SessionUpdate } from "@agentclientprotocol/sdk/unstable";
import { existsSync } from "node:fs";
import type { Failure, TurnOutcome } from "../protocol/turn.ts";
import type { Runtime } from "../runtime/service.ts";
import type { Conversation, ConversationSpec, TurnRequest } from "./conversation.ts";
import { AgentFailure, failureOf } from "./failures.ts";
import { idsOf } from "./log-fields.ts";
import { Memory } from "./memory.ts";
import { Permissions } from "./permissions.ts";
import { install } from "./profiles/install.ts";
import { syncLogin } from "./profiles/login.ts";
import { type Profile, profileOf } from "./profiles/profile.ts";
import type { Launcher } from "./sandbox/launcher.ts";
import { Session } from "./session.ts";
import type { Slot, Slots } from "./slots.ts";
import { TOKEN_VARIABLE, type ToolServer } from "./tool-server.ts";
import { Turn } from "./turn.ts";

const LOGIN_SYNC_MS = 2000;

export interface Surroundings {
  runtime: Runtime;
  env: NodeJS.ProcessEnv;
  launcher: Launcher;
  slots: Slots;
  tools: ToolServer;
}

interface Running {
  session: Session;
  slot: Slot;
  memory: Memory;
  /** Everything in fleet.yaml that it was started with. */
  settings: string;
}

export class HostedConversation implements Conversation {
  private readonly token: string;
  private readonly turns = new Set<Turn>();
  private current?: Turn;
  private last: Promise<unknown> = Promise.resolve();
  private running?: Running;
  private gone: Promise<unknown> = Promise.resolve();
  private idle?: NodeJS.Timeout;
  private closed = false;
  /** Cost that no outcome has reported yet. */
  private unreported = 0;

  constructor(
    private readonly around: Surroundings,
    private readonly spec: ConversationSpec,
  ) {
    this.token = around.tools.admit({
      ids: idsOf(spec),
      tools: spec.tools,
      call: (tool, input) => {
        if (this.current?.prompted) this.running?.memory.update({ briefed: true });
        const result = Promise.resolve(spec.call(tool, input));
        return this.current?.calls(result) ?? result;
      },
    });
  }

  turn(request: TurnRequest): Promise<TurnOutcome> {
    return this.enqueue(request);
  }

  warm(): void {
    if (!this.running && this.turns.size === 0) void this.enqueue();
  }

  private enqueue(request?: TurnRequest): Promise<TurnOutcome> {
    const { runtime } = this.around;
    const turn = new Turn(runtime, this.spec, request, (text) => runtime.secrets.redact(text).replaceAll(this.token, "[redacted]"));
    if (this.closed) turn.interrupt();
    this.turns.add(turn);
    this.running?.slot.keep();
    const outcome = this.last.then(() => this.run(turn)).finally(() => this.leave(turn));
    this.last = outcome;
    return outcome;
  }

  async interrupt(): Promise<void> {
    for (const turn of this.turns) turn.interrupt();
    await Promise.all([this.stop(), this.last]);
  }

  async close({ forget = false } = {}): Promise<void> {
    this.closed = true;
    this.around.tools.revoke(this.token);
    await this.interrupt();
    if (forget) await this.around.launcher.forget(this.spec.key);
  }

  private async run(turn: Turn): Promise<TurnOutcome> {
    const { runtime, env } = this.around;
    this.current = turn;
    clearTimeout(this.idle);
    let profile: Profile | undefined;
    let failure: Failure | undefined;
    const syncing = setInterval(() => this.syncLogin(profile), LOGIN_SYNC_MS);
    try {
      turn.signal.throwIfAborted();
      const { project, workplace } = this.spec;
      const config = runtime.config();
      const name = this.spec.agent ?? config.projects[project ?? ""]?.agent ?? config.agent;
      profile = profileOf(name, { home: runtime.home, config, env }, workplace.ownRefs !== undefined);
      const settings = JSON.stringify([profile.argv, profile.env, config.sandbox, config.readPaths, config.passEnv, workplace]);
      if (this.running?.settings !== settings) await this.stop();
      this.syncLogin(profile);
      const running = this.running ?? (await this.start(turn, profile, settings));
      if (turn.request) await this.converse(turn, turn.request, running);
    } catch (error) {
      failure = failureOf(error, profile);
      await this.stop();
    }
    clearInterval(syncing);
    this.syncLogin(profile);
    this.current = undefined;
    const usd = turn.request ? this.unreported : 0;
    this.unreported -= usd;
    return turn.end(usd, failure);
  }

  private async converse(turn: Turn, request: TurnRequest, { session, memory }: Running): Promise<void> {
    const { author, mission, project, transcript } = this.spec;
    const { name, builtIn } = session.profile;
    turn.show("busy");
    const prompt = await turn.until(request.prompt(!memory.now.briefed));
    turn.watch(name);
    turn.alive();
    turn.recorder.write("prompt", prompt.text);
    turn.prompted = true;
    const response = await turn.until(session.prompt(prompt, { fleet: { ...author, mission, project, transcript } }));
    turn.answered(response, builtIn?.countsLastRequest);
    memory.update({ briefed: true });
    if (response.stopReason === "refusal") throw new AgentFailure("failed", `The model of ${name} refused to go on. Reword the request.`);
  }

  private async start(turn: Turn, profile: Profile, settings: string): Promise<Running> {
    const { runtime, env, launcher, slots } = this.around;
    const { key, project, workplace } = this.spec;
    const { builtIn } = profile;
    await launcher.check();
    if (builtIn && !profile.programs.every((program) => existsSync(program))) {
      if (!turn.request) throw new Error("Installing is left to a turn, which shows that it waits.");
      turn.show("setting-up");
      await turn.until(install(runtime.home, builtIn, env));
    }
    const slot = turn.request ? await slots.take(turn.signal, () => turn.show("queued")) : slots.takeIfFree();
    if (!slot) throw new Error("No slot is free for a start ahead.");
    if (!turn.request && this.turns.size === 1) slot.offer(() => turn.interrupt(), true);
    let running: Running;
    try {
      turn.signal.throwIfAborted();
      turn.show("busy");
      const contained = runtime.config().sandbox;
      const tree = launcher.launch({
        key,
        project,
        workplace,
        argv: profile.argv,
        files: profile.files,
        named: profile.named,
        unread: profile.unread,
        env: { ...profile.env, ...(builtIn?.tokenByVariable && { [TOKEN_VARIABLE]: this.token }) },
        programs: [...profile.programs, process.execPath],
      });
      const memory = new Memory(launcher.folder(key));
      const permissions = new Permissions(runtime, this.spec, memory);
      permissions.lapseAll();
      const session = new Session(profile, tree, {
        alive: () => this.current?.alive(),
        update: (update) => this.running === running && this.hear(running, update),
        permit: async (request) => contained || ((await this.current?.permit(request, permissions)) ?? false),
      });
      this.running = running = { session, slot, memory, settings };
      void tree.ended.then(() => (this.running === running ? this.stop() : undefined));
    } catch (error) {
      slot.release();
      throw error;
    }

    await this.openSession(turn, running);
    return running;
  }

  private async openSession(turn: Turn, { session, memory }: Running): Promise<void> {
    const { name, builtIn } = session.profile;
    const token = builtIn?.tokenByVariable ? `\${${TOKEN_VARIABLE}}` : this.token;
    turn.watch(name);
    const opening = session.open({
      directory: this.spec.workplace.directory,
      tools: (http) => this.around.tools.declaration(token, http),
      previous: memory.now.agent === name ? memory.now.session : undefined,
    });
    try {
      if (!(await turn.until(opening))) memory.update({ agent: name, session: session.id, briefed: false, usd: 0 });
    } catch (error) {
      // A session that crashes or hangs its agent as it loads would do so at every restart.
      if (session.resuming && error instanceof AgentFailure) memory.update({ session: undefined });
      throw error;
    }
    if (builtIn?.mode) await turn.until(session.setMode(builtIn.mode));
  }

  private hear(running: Running, update: SessionUpdate): void {
    this.current?.update(update);
    if (update.sessionUpdate === "tool_call") running.memory.update({ briefed: true });
    if (update.sessionUpdate !== "usage_update" || update.cost?.currency.toUpperCase() !== "USD") return;
    const usd = Math.max(update.cost.amount, 0);
    // A total that falls has started again.
    this.unreported += usd >= running.memory.now.usd ? usd - running.memory.now.usd : usd;
    running.memory.update({ usd });
  }

  private syncLogin(profile?: Profile): void {
    const { runtime, launcher } = this.around;
    try {
      if (profile?.login) syncLogin(profile.login, launcher.privateHome(this.spec.key), runtime.secrets);
    } catch (err) {
      runtime.log.warn({ err, ...idsOf(this.spec) }, "could not keep an agent's login in step");
    }
  }

  /** An agent that has no further turn waiting is idle, and gives up its slot when that is needed. */
  private leave(turn: Turn): void {
    this.turns.delete(turn);
    if (!this.running || this.turns.size > 0) return;
    this.idle = setTimeout(() => void this.stop(), Math.min(this.around.runtime.config().idleSeconds * 1000, 2 ** 31 - 1)).unref();
    this.running.slot.offer(() => void this.stop(), !turn.request);
  }

  /** Resolves once no process of this conversation is left. */
  private async stop(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    clearTimeout(this.idle);
    if (running) this.gone = running.session.tree.kill().then(() => running.slot.release());
    await this.gone;
  }
}
