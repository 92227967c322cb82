import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parse, stringify } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { Client } from "../../services/cli/client.ts";
import { Home } from "../../shared/runtime/home.ts";
import { Puppet, Puppets } from "./puppets.ts";
import { Repository } from "./repository.ts";
import { waitFor } from "./wait.ts";

/**
 * A fleet in a temporary home, used as a person would use it. It does not need vitest; tests get one from fleet.ts.
 * `cli` and `json` run the real command. The frequent helpers send the same requests as it does, which saves a start of Node each.
 */
export class TestFleet {
  puppets = new Puppets();
  /** Every mission asked for through this object. */
  asked = [];

  /** Makes the home and fleet.yaml, and starts nothing but the puppets' listener. */
  static async create({ dist, config = {}, env = {} }) {
    const fleet = new TestFleet(dist, env);
    await fleet.puppets.listen();
    const agents = { puppet: fleet.puppets.agent(), ...config.agents };
    writeFileSync(fleet.configFile, stringify({ agent: "puppet", projects: {}, ...config, agents }));
    return fleet;
  }

  constructor(dist, env) {
    this.bin = join(dist, basename(manifest.bin.fleet));
    /** Removed at the end, with whatever a test puts in it. */
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "fleet-test-")));
    this.home = join(this.root, "fleet");
    this.configFile = join(this.home, "fleet.yaml");
    this.env = { PATH: process.env.PATH, LANG: "C.UTF-8", HOME: join(this.root, "user"), FLEET_HOME: this.home, ...env };
    /** The gateway's API, with the home's token. */
    this.api = new Client({ home: new Home(this.home), out: { warn() {} } });
    for (const folder of [this.home, this.env.HOME]) mkdirSync(folder, { recursive: true });
  }

  /** Starts a command. `child.result` resolves to `{code, stdout, stderr}`, and `child.output` holds what has come so far. */
  spawn(args, options = {}) {
    const child = spawn(process.execPath, [this.bin, ...args], { cwd: this.root, ...options, env: { ...this.env, ...options.env } });
    child.output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) child[stream]?.setEncoding("utf8").on("data", (text) => (child.output[stream] += text));
    child.result = new Promise((resolve, reject) => child.on("error", reject).on("close", (code) => resolve({ code, ...child.output })));
    return child;
  }

  /** Runs a command to its end: `{code, stdout, stderr}`. */
  cli(...args) {
    return this.spawn(args, { stdio: ["ignore", "pipe", "pipe"] }).result;
  }

  /** Runs a command with `--json` and parses what it prints. A failure throws, with the command's stderr. */
  async json(...args) {
    const { code, stdout, stderr } = await this.cli(...args, "--json");
    if (code !== 0) throw new Error(`fleet ${args.join(" ")} exited with ${code}: ${stderr}`);
    if (args[0] === "log")
      return stdout
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    return stdout.trim() ? JSON.parse(stdout) : undefined;
  }

  async up() {
    await this.json("up", "--detach");
  }

  async down() {
    await this.json("down");
  }

  /** Stops the fleet and removes its files. */
  async stop() {
    if (!existsSync(this.root)) return;
    await this.cli("down");
    this.puppets.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Process ids by service. */
  async pids() {
    return Object.fromEntries((await this.json("ps")).map(({ service, pid }) => [service, pid]));
  }

  /** Edits fleet.yaml: `edit` changes the parsed file in place. */
  configure(edit) {
    const config = parse(readFileSync(this.configFile, "utf8"));
    edit(config);
    writeFileSync(`${this.configFile}.new`, stringify(config));
    renameSync(`${this.configFile}.new`, this.configFile);
  }

  /** Adds a project. Unless it has a `source`, gives the new `Repository`, with `files` on its base branch. */
  addProject(name, { files, ...keys } = {}) {
    const repository = keys.source ? undefined : new Repository(join(this.root, "repositories", name), { files, base: keys.base });
    this.configure((config) => (config.projects = { ...config.projects, [name]: { source: repository?.path, ...keys } }));
    return repository;
  }

  /** Opens a mission and gives its id. With no project, the Operator chooses. */
  async ask(project, text, ...flags) {
    const { mission } = await (flags.length > 0
      ? this.json("ask", ...(project ? ["--project", project] : []), ...flags, text)
      : this.api.send("POST", "/missions", { id: randomUUID(), project: project ?? undefined, text }));
    this.asked.push(mission);
    return mission;
  }

  async followUp(mission, text) {
    await this.api.send("POST", "/missions", { id: randomUUID(), mission, text });
  }

  status(mission) {
    return this.api.get(`/missions/${mission}`);
  }

  /** Open requests: all, or one mission's. */
  async inbox(mission) {
    return (await this.api.get("/inbox")).filter((request) => !mission || request.mission === mission);
  }

  async log(mission) {
    const entries = [];
    for await (const entry of this.api.lines(`/channels/mission/${mission}`)) entries.push(entry);
    return entries;
  }

  /** These take a request or its id. */
  show(request) {
    return this.api.get(`/requests/${request.id ?? request}`);
  }

  approve(request, note) {
    return this.#decide(request, "approved", note);
  }

  reject(request, reason) {
    return this.#decide(request, "rejected", reason);
  }

  answer(request, text) {
    return this.#decide(request, "answered", text);
  }

  #decide(request, verdict, text) {
    return this.api.send("POST", `/requests/${request.id ?? request}/decision`, { verdict, text });
  }

  async sortie(mission, project) {
    return (await this.status(mission)).sorties.find((sortie) => sortie.project === project);
  }

  /** A round as in `fleet status`; by default the active one. */
  async round(mission, project, number) {
    const sortie = await this.sortie(mission, project);
    return sortie?.rounds.find((round) => round.number === (number ?? sortie.activeRound));
  }

  /** Waits for an open request. */
  request(mission, kind, project) {
    return waitFor(`a ${kind} request in ${mission}`, async () =>
      (await this.inbox(mission)).find((request) => request.kind === kind && (!project || request.project === project)),
    );
  }

  /** Waits until the mission's status satisfies `predicate`, and gives that status. */
  until(mission, predicate) {
    return waitFor(`${mission} to satisfy ${predicate}`, async () => {
      const status = await this.status(mission);
      return predicate(status) && status;
    });
  }

  /** Waits until a round is in a state, or satisfies a predicate, and gives it. */
  untilRound(mission, project, wanted, number) {
    return waitFor(`round ${number ?? "(active)"} of ${project} to be ${wanted}`, async () => {
      const round = await this.round(mission, project, number);
      return round && (typeof wanted === "string" ? round.state === wanted : wanted(round)) && round;
    });
  }

  /** Waits until the latest Pod of this name is in a state, and gives it. */
  untilPod(mission, project, name, state) {
    return waitFor(`the Pod ${name} to be ${state}`, async () => {
      const pod = (await this.sortie(mission, project))?.rounds.flatMap(({ pods }) => pods).findLast((each) => each.name === name);
      return pod?.state === state && pod;
    });
  }

  /** Waits for an entry of the mission's channel with this text or pattern, or that satisfies a predicate. */
  entry(mission, wanted) {
    const fits = typeof wanted === "function" ? wanted : ({ text }) => (wanted.test ? wanted.test(text) : text.includes(wanted));
    return waitFor(`an entry in ${mission} with ${wanted}`, async () => (await this.log(mission)).find(fits));
  }

  captain(mission, project) {
    return this.agents({ role: "captain", mission, transcript: `captain-${project}` });
  }

  triage(project, mission) {
    return this.agents({ role: "captain", mission, transcript: `triage-${project}` });
  }

  pod(mission, project, name) {
    return this.agents({ role: "pod", mission, project, name });
  }

  specialist(mission, name) {
    return this.agents({ role: "specialist", mission, name });
  }

  operator(mission) {
    return this.agents({ role: "operator", mission });
  }

  /** Every agent that fits some of `{role, name, mission, project, transcript}`. */
  agents(who = {}) {
    return new Puppet(this.puppets, who);
  }

  /**
   * Asserts that no agent of the mission has a turn running or due. Pass an agent (`{project}` for a Captain,
   * `{project, pod}` for a Pod) to look at that one alone. First wait for a sign that Fleet has dealt with the last event.
   */
  async expectNoTurn(mission, { project, pod } = {}) {
    const who = { mission, project, ...(project && (pod ? { role: "pod", name: pod } : { role: "captain" })) };
    const states = ({ sorties }) =>
      sorties
        .filter((sortie) => !project || sortie.project === project)
        .flatMap((sortie) => [
          ...(pod ? [] : [sortie.captain]),
          ...sortie.rounds.flatMap(({ pods }) => pods.filter(({ name }) => !project || name === pod).map(({ state }) => state)),
        ]);
    await this.until(mission, (status) => {
      const [turn] = this.puppets.waiting(who);
      if (turn) throw new Error(`${turn.role} ${turn.name} got a turn that it should not have:\n${turn.prompt.slice(-2000)}`);
      return !states(status).some((state) => ["queued", "setting-up", "busy"].includes(state));
    });
  }

  /** What the services have logged, as one text. */
  serviceLogs() {
    const folder = join(this.home, "logs");
    return existsSync(folder)
      ? readdirSync(folder)
          .map((file) => readFileSync(join(folder, file), "utf8"))
          .join("")
      : "";
  }

  /** The services' warnings and errors, and anything that they printed beside their log. */
  warnings() {
    return this.serviceLogs()
      .split("\n")
      .filter((line) => /^\{"level":[456]0|Error\b/.test(line));
  }

  /** What to read after a failure. */
  async describe(missions) {
    const lines = [];
    for (const mission of missions) {
      const [log, status] = await Promise.all([this.log(mission).catch(() => []), this.status(mission).catch(String)]);
      lines.push(
        `Mission ${mission}`,
        ...log.map(({ seq, author, text }) => `  ${seq} ${author.role}.${author.name}: ${text.slice(0, 500)}`),
      );
      lines.push(`  ${JSON.stringify(status)}`);
    }
    return [
      ...lines,
      "Warnings",
      ...this.warnings()
        .slice(-15)
        .map((line) => `  ${line.slice(0, 1200)}`),
    ].join("\n");
  }
}
