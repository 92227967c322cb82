import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { destination, type Logger, pino } from "pino";
import { Bus } from "../bus/bus.ts";
import type { Config } from "../protocol/config.ts";
import { causeOf } from "../protocol/refusal.ts";
import type { ServiceName } from "../protocol/subjects.ts";
import { followConfig } from "./config-file.ts";
import { Home } from "./home.ts";
import { hostName } from "./host.ts";
import { randomId } from "./ids.ts";
import { type Fingerprint, Secrets, secretValues } from "./secrets.ts";
import { tidyWhenIdle } from "./tidying.ts";

const SHUTDOWN_MS = 5000;

/** What every service starts with. */
export interface Runtime {
  home: Home;
  /** The folder of the built programs, with `instructions/` in it. */
  installDir: string;
  /** Names this machine and home, and outlives the process. */
  host: string;
  /** Whether the fleet's services may be on other hosts, so that commits must travel over the bus. */
  clustered: boolean;
  /** Names this process. */
  instance: string;
  config(): Config;
  log: Logger;
  secrets: Secrets;
  bus: Bus;
  /** Steps run in reverse order of registration. */
  onShutdown(step: () => unknown): void;
}

/** Connects, runs `start`, tells the supervisor that the service is ready, and shuts down on a signal or when orphaned. */
export async function runService(service: ServiceName, env: NodeJS.ProcessEnv, start: (runtime: Runtime) => Promise<void>): Promise<void> {
  const secrets = new Secrets();
  secrets.add(...secretValues(env));
  secrets.recognise(...(JSON.parse(env.FLEET_FINGERPRINTS ?? "[]") as Fingerprint[]));
  const log = pino(
    { level: env.FLEET_LOG ?? "info", base: { service, pid: process.pid }, hooks: { streamWrite: (line) => secrets.redact(line) } },
    destination({ sync: true }),
  );

  const steps: (() => unknown)[] = [];
  let stopping = false;
  const shutDown = async (code: number): Promise<void> => {
    if (stopping) return;
    stopping = true;
    setTimeout(() => process.exit(code), SHUTDOWN_MS).unref();
    for (const step of steps.toReversed()) {
      await Promise.resolve()
        .then(step)
        .catch((err: unknown) => log.warn({ err }, "shutdown step failed"));
    }
    process.exit(code);
  };
  for (const event of ["SIGTERM", "SIGINT", "disconnect"]) process.on(event, () => void shutDown(0));
  process.on("message", ({ fingerprints = [] }: { fingerprints?: Fingerprint[] }) => secrets.recognise(...fingerprints));
  process.on("unhandledRejection", (err) => log.error({ err }, "unhandled rejection"));

  try {
    const home = Home.from(env);
    const current = followConfig(home.configFile, (err) => log.error({ err }, "fleet.yaml is wrong; the last good version stays in force"));
    let learnt: Config | undefined;
    const config = (): Config => {
      const now = current();
      if (now !== learnt) secrets.add(...Object.values((learnt = now).agents).flatMap((agent) => secretValues(agent.env)));
      return now;
    };
    config();
    const clustered = env.FLEET_CLUSTERED === "1";
    const host = hostName(home, clustered, env.FLEET_HOST);
    if (clustered) log.setBindings({ host });
    let waitingFor = async (): Promise<string[]> => ["nats"];
    if (env.FLEET_PROBE_PORT) {
      const { serveProbes } = await import("./probes.ts");
      await serveProbes(service, env.FLEET_LISTEN || "127.0.0.1", Number(env.FLEET_PROBE_PORT), () => waitingFor());
    }
    if (!env.FLEET_NATS_URL) throw new Error("FLEET_NATS_URL is not set. Start Fleet with `fleet up`.");
    const login = { service, url: env.FLEET_NATS_URL, password: env.FLEET_NATS_PASSWORD, outside: clustered };
    const bus = await Bus.connect({ ...login, replicas: env.FLEET_NATS_REPLICAS, log, secrets });
    steps.push(() => bus.close());
    let started = false;
    waitingFor = async () => [...((await bus.answers()) ? [] : ["nats"]), ...(started && !stopping ? [] : [service])];
    await start({
      home,
      installDir: dirname(fileURLToPath(import.meta.url)),
      host,
      clustered,
      instance: randomId(),
      config,
      log,
      secrets,
      bus,
      onShutdown: (step) => void steps.push(step),
    });
    await bus.flush();
    started = true;
    tidyWhenIdle();
    log.info("ready");
    process.send?.({ ready: true });
  } catch (err) {
    log.fatal({ err }, "cannot start");
    const failed = secrets.redact(causeOf(err));
    if (process.send) process.send({ failed });
    else process.stderr.write(`fleet: ${failed}\n`);
    await shutDown(1);
  }
}
