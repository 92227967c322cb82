import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pino } from "pino";
import { stringify } from "yaml";
import { Bus } from "../../shared/bus/bus.ts";
import { accepted } from "../../shared/bus/calls.ts";
import { Home } from "../../shared/runtime/home.ts";
import { randomId } from "../../shared/runtime/ids.ts";
import { Secrets } from "../../shared/runtime/secrets.ts";
import { Puppet, Puppets } from "./puppets.ts";
import { git, Repository } from "./repository.ts";

/** The real pod service on its own NATS server. The test makes the Captain's calls, in orders that a Captain rarely would. */
export class PodService {
  puppets = new Puppets();
  root = realpathSync(mkdtempSync(join(tmpdir(), "fleet-test-")));
  home = new Home(join(this.root, "fleet"));
  projects = {};
  settings = {};
  /** The tool calls that reached the Captain. */
  toolCalls = [];

  static async start(dist, env = {}) {
    const service = Object.assign(new PodService(), { env });
    await service.#open(dist);
    return service;
  }

  async #open(dist) {
    this.dist = dist;
    for (const folder of [this.home.root, join(this.root, "user")]) mkdirSync(folder);
    await this.puppets.listen();
    this.configure();
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    this.nats = spawn("nats-server", ["-a", "127.0.0.1", "-p", "-1", "-js", "-sd", join(this.root, "nats")], { env });
    for await (const line of createInterface({ input: this.nats.stderr })) {
      this.url ??= /client connections on (\S+)/.exec(line)?.[1];
      if (line.includes("Server is ready")) break;
    }
    const connect = (service) => Bus.connect({ service, url: this.url, log: pino({ level: "silent" }), secrets: new Secrets() });
    this.captain = await connect("captain");
    this.gateway = await connect("gateway");
    await this.captain.calls.serve("captain", "test", { podTool: async (call) => (this.toolCalls.push(call), {}) });
    await this.#launch();
  }

  async #launch() {
    const env = { PATH: process.env.PATH, HOME: join(this.root, "user"), FLEET_HOME: this.home.root, FLEET_NATS_URL: this.url };
    this.child = fork(join(this.dist, "pod.mjs"), { env: { ...env, ...this.env, FLEET_LOG: "warn" }, execArgv: [] });
    const [{ failed }] = await once(this.child, "message");
    if (failed) throw new Error(failed);
  }

  async killAndRestart() {
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
    await this.#launch();
  }

  async stop() {
    await Promise.all([this.captain.close(), this.gateway.close()]);
    for (const child of [this.child, this.nats]) {
      child.kill();
      await once(child, "exit");
    }
    this.puppets.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  configure() {
    const config = { agent: "puppet", agents: { puppet: this.puppets.agent() }, projects: this.projects, ...this.settings };
    writeFileSync(this.home.configFile, stringify(config));
  }

  /** Makes a repository and its default checkout. */
  addProject(name, { files, repository = new Repository(join(this.root, "repositories", name), { files }), ...keys } = {}) {
    this.projects[name] = { source: repository.path, ...keys };
    this.configure();
    const checkout = this.home.checkout(name);
    mkdirSync(dirname(checkout), { recursive: true });
    git(this.root, "-c", "protocol.file.allow=always", "clone", "-q", "--recurse-submodules", repository.origin, checkout);
    return { name, repository, commit: repository.head(), git: (...args) => git(checkout, ...args) };
  }

  async call(method, input) {
    return accepted(await (method === "gc" ? this.gateway : this.captain).calls.call("pod", method, input));
  }

  async place(project, { mission = `m${randomId()}`, start = project.commit } = {}) {
    const spec = { id: randomId(), mission, project: project.name, name: `p${randomId()}`, start };
    return { spec, ...(await this.call("place", spec)) };
  }

  /** Polls a turn to its end. */
  async outcome({ spec }, request = {}) {
    const turn = { pod: spec, id: randomId(), prompt: "Work.", recap: "", siblings: [], known: "queued", ...request };
    for (;;) {
      const { activity, outcome } = await this.call("turn", turn);
      if (outcome) return outcome;
      turn.known = activity;
    }
  }

  /** Starts a turn and gives the agent's side of it, with the promise of its `outcome`. */
  async turn(pod, request) {
    const outcome = this.outcome(pod, request);
    const turn = await Promise.race([
      new Puppet(this.puppets, { name: pod.spec.name }).turn(),
      outcome.then((early) => Promise.reject(new Error(`The turn ended before it began: ${JSON.stringify(early)}`))),
    ]);
    return Object.assign(turn, { outcome });
  }

  async verify({ name }, commit, id = randomId()) {
    for (;;) {
      const { result } = await this.call("verify", { id, project: name, commit });
      if (result) return result;
    }
  }
}
