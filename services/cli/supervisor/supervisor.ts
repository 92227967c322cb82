import { execFileSync } from "node:child_process";
import { on } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import type { Config } from "../../../shared/protocol/config.ts";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import { SERVICES } from "../../../shared/protocol/subjects.ts";
import { readConfig } from "../../../shared/runtime/config-file.ts";
import { readGuests, writePrivate } from "../../../shared/runtime/private-files.ts";
import type { Fingerprint } from "../../../shared/runtime/secrets.ts";
import { type Identity, identify, lastSupervision, type Supervision, supervisionFile } from "../../../shared/runtime/supervision.ts";
import type { Context } from "../context.ts";
import { checkFormat, stampFormat } from "../home-format.ts";
import { Child, type ChildSpec } from "./child.ts";
import { ensureCredentials } from "./credentials.ts";
import { endLeftovers } from "./ending.ts";
import { fingerprintsOf, serviceEnvironment, type Wiring } from "./environment.ts";
import { claimHome } from "./lock.ts";
import { logFile, openLog } from "./logs.ts";
import { choosePorts } from "./ports.ts";
import { requireProgram } from "./programs.ts";
import { natsConfig, redisConfig } from "./servers.ts";
import { watchStore } from "./watchdog.ts";

const START_MS = 120_000;
const RELOAD_MS = 10_000;

export class AlreadyRunningError extends Error {
  constructor(readonly holder: Identity) {
    super(`Fleet is already running in this home (pid ${holder.pid}). \`fleet down\` stops it.`);
  }
}

/** Runs one home's servers and services. */
export class Supervisor {
  private readonly servers: Child[];
  private readonly services: Child[];
  private readonly logs: Writable[] = [];
  private readonly log: Writable;
  private readonly natsVersion: string;
  private ready = false;

  private constructor(
    private readonly self: Identity,
    private readonly wiring: Wiring,
    private readonly config: Config,
    installDir: string,
    private readonly announce: (news: string) => void,
  ) {
    const { home, env } = wiring;
    const [nats, redis] = [requireProgram("nats-server", env), requireProgram("redis-server", env)];
    this.log = openLog(home, "supervisor");
    this.natsVersion = execFileSync(nats, ["--version"], { encoding: "utf8" });
    this.writeNatsConfig();
    writePrivate(home.path("secrets", "redis.conf"), redisConfig(wiring), { fsync: false });

    const bare = (): NodeJS.ProcessEnv => ({ PATH: env.PATH });
    this.servers = [
      this.child({ name: "nats", command: [nats, "-c", home.path("secrets", "nats.conf")], env: bare, readyLine: /Server is ready/ }),
      this.child({ name: "redis", command: [redis, home.path("secrets", "redis.conf")], env: bare, readyLine: /Ready to accept/ }),
    ];
    this.services = SERVICES.filter((name) => name !== "slack" || env.SLACK_BOT_TOKEN).map((name) =>
      this.child({
        name,
        command: [process.execPath, join(installDir, `${name}.mjs`)],
        env: () => serviceEnvironment(name, wiring, this.fingerprints()),
      }),
    );
    const gateway = this.services.find(({ record }) => record.service === "gateway")!;
    watchStore(home, this.servers[0]!, gateway, (news) => this.note(news));
    gateway.on("message", ({ reload }) => {
      if (reload === undefined) return;
      this.reloadGuests().then(
        () => gateway.send({ reloaded: reload }),
        (error: unknown) => gateway.send({ reloaded: reload, problem: causeOf(error) }),
      );
    });
  }

  /** Takes the home, and starts nothing yet. `announce` is told of each process that ends. */
  static async claim({ home, env, installDir }: Context, announce: (news: string) => void): Promise<Supervisor> {
    checkFormat(home);
    const config = readConfig(home.configFile);
    mkdirSync(home.path("data"), { recursive: true, mode: 0o700 });
    const self = identify(process.pid)!;
    const holder = claimHome(home, self);
    if (holder.pid !== self.pid) throw new AlreadyRunningError(holder);
    stampFormat(home);
    const last = lastSupervision(home);
    await endLeftovers(last?.processes);
    const ports = await choosePorts(last?.ports, config.gateway.port);
    return new Supervisor(self, { home, env, ports, credentials: ensureCredentials(home) }, config, installDir, announce);
  }

  /** Starts everything at once: the services wait for the servers by themselves. */
  async start(): Promise<void> {
    const { home } = this.wiring;
    const late = delay(START_MS, undefined, { ref: false });
    await Promise.all(
      [...this.servers, ...this.services].map((child) => {
        const { service } = child.record;
        const tooLate = late.then(() => Promise.reject(new Error(`${service} was not ready after ${START_MS / 1000} seconds.`)));
        return Promise.race([child.start(), tooLate]).catch((error: unknown) => {
          throw new Error(`${causeOf(error)}\nIts log is ${logFile(home, service)}`);
        });
      }),
    );
    this.ready = true;
    this.record();
  }

  /** The services go first, so that they can still use the servers while they shut down. */
  async stop(): Promise<void> {
    this.ready = false;
    await Promise.all(this.services.map((child) => child.stop()));
    await Promise.all(this.servers.map((child) => child.stop()));
    await Promise.all([this.log, ...this.logs].map((log) => new Promise((done) => log.end(done))));
  }

  private child(spec: Omit<ChildSpec, "log" | "cwd">): Child {
    const log = openLog(this.wiring.home, spec.name);
    this.logs.push(log);
    const child = new Child({ ...spec, log, cwd: this.wiring.home.root });
    return child
      .on("change", () => this.record())
      .on("restart", (pauseMs) => this.note(`Restarting ${spec.name} in ${pauseMs} ms: ${child.record.problem}`));
  }

  private note(news: string): void {
    this.log.write(`${new Date().toISOString()} ${news}\n`);
    this.announce(news);
  }

  private record(): void {
    const processes = [...this.servers, ...this.services].map(({ record }) => record);
    const supervision: Supervision = { supervisor: this.self, ready: this.ready, ports: this.wiring.ports, processes };
    try {
      writePrivate(supervisionFile(this.wiring.home), JSON.stringify(supervision), { fsync: false });
    } catch (error) {
      this.note(`Could not record the processes: ${causeOf(error)}`);
    }
  }

  private fingerprints(): Fingerprint[] {
    const { env, credentials, home } = this.wiring;
    return fingerprintsOf(env, this.config, credentials, readGuests(home));
  }

  private writeNatsConfig(): void {
    const { home } = this.wiring;
    writePrivate(home.path("secrets", "nats.conf"), natsConfig(this.wiring, readGuests(home), this.natsVersion), { fsync: false });
  }

  /** Resolves once the server enforces the guests on disk, by a reload or by its own restart. */
  private async reloadGuests(): Promise<void> {
    const nats = this.servers[0]!;
    this.writeNatsConfig();
    for (const service of this.services) service.send({ fingerprints: this.fingerprints() });
    const lines = on(nats, "line", { signal: AbortSignal.timeout(RELOAD_MS) }) as AsyncIterable<[string]>;
    nats.signal("SIGHUP");
    for await (const [line] of lines) {
      if (/Reloaded server configuration|Server is ready/.test(line)) return;
      if (line.includes("Failed to reload")) throw new Error(line);
    }
  }
}
