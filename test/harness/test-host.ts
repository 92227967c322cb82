import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pino } from "pino";
import { AgentHost } from "../../shared/agent/host.ts";
import { Bus } from "../../shared/bus/bus.ts";
import { Config } from "../../shared/protocol/config.ts";
import { Home } from "../../shared/runtime/home.ts";
import { randomId } from "../../shared/runtime/ids.ts";
import { Secrets } from "../../shared/runtime/secrets.ts";
import { Puppets } from "./puppets.ts";

/** The command lines of this machine's processes that contain `text`. */
export const processesWith = (text) =>
  readdirSync("/proc").flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
      return line.includes(text) ? [line] : [];
    } catch {
      return [];
    }
  });

/** An `AgentHost` in the test's own process, with a NATS server, a fleet home and a user's home of its own. */
export class TestHost {
  root = realpathSync(mkdtempSync(join(tmpdir(), "fleet-test-")));
  home = new Home(join(this.root, "fleet"));
  user = join(this.root, "user");
  puppets = new Puppets();
  secrets = new Secrets();
  #steps = [];

  async start(env = {}) {
    for (const folder of [this.home.root, this.user]) mkdirSync(folder, { recursive: true });
    await this.puppets.listen();
    this.configure();
    this.nats = spawn("nats-server", ["-a", "127.0.0.1", "-p", "-1", "-js", "-sd", join(this.root, "nats")], {
      env: { PATH: `${process.env.PATH}:/usr/sbin` },
    });
    let url;
    for await (const line of createInterface({ input: this.nats.stderr })) {
      url ??= /client connections on (\S+)/.exec(line)?.[1];
      if (line.includes("Server is ready")) break;
    }
    const { home, secrets } = this;
    const log = pino({ level: "silent" });
    this.bus = await Bus.connect({ service: "pod", url, log, secrets });
    this.runtime = { home, secrets, log, bus: this.bus, config: () => this.config, onShutdown: (step) => this.#steps.push(step) };
    this.env = { PATH: process.env.PATH, HOME: this.user, ...env };
    this.host = await AgentHost.start(this.runtime, this.env);
    return this;
  }

  /** Replaces the configuration. */
  configure(config = {}) {
    this.config = Config.parse({ agent: "puppet", ...config, agents: { puppet: this.puppets.agent(), ...config.agents } });
  }

  /** A conversation in a mission of its own. `begin()` starts a turn and gives the puppet's side, with the host's `outcome`. */
  open(options = {}) {
    const mission = `m${randomId()}`;
    const directory = join(this.root, "folders", mission);
    mkdirSync(directory, { recursive: true });
    const author = { role: "pod", name: "worker" };
    const spec = { key: mission, author, mission, project: "api", transcript: "worker", workplace: { directory }, tools: {}, ...options };
    const conversation = this.host.open(spec);
    const activities = [];
    const ask = (text = "Go on.", more = {}) =>
      conversation.turn({
        prompt: (fresh) => ({ text: `${fresh ? "Fresh. " : ""}${text}`, ...more }),
        onActivity: (each) => activities.push(each),
      });
    const begin = async (...prompt) => {
      const outcome = ask(...prompt);
      const early = outcome.then((result) => Promise.reject(new Error(`The turn ended early: ${JSON.stringify(result)}`)));
      return Object.assign(await Promise.race([this.puppets.next({ mission: spec.mission }), early]), { outcome });
    };
    const transcript = async () => {
      const lines = [];
      for await (const { kind, text } of this.bus.transcripts.read(spec.mission, spec.transcript)) lines.push(`${kind}: ${text}`);
      return lines;
    };
    return { ...conversation, spec, activities, ask, begin, transcript };
  }

  async stop() {
    for (const step of this.#steps) await step();
    await this.bus.close();
    this.nats.kill();
    await once(this.nats, "exit");
    this.puppets.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
