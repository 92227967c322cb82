import type { Logger } from "pino";
import type { Conversation } from "../../shared/agent/conversation.ts";
import type { AgentHost } from "../../shared/agent/host.ts";
import type { Bus } from "../../shared/bus/bus.ts";
import type { Depot } from "../../shared/git/depot.ts";
import type { Environment } from "../../shared/git/run.ts";
import type { ProjectConfig } from "../../shared/protocol/config.ts";
import { causeOf } from "../../shared/protocol/refusal.ts";
import { isEndedRound, type Sortie } from "../../shared/protocol/sortie.ts";
import { requestId } from "../../shared/runtime/ids.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { Chores } from "./chores.ts";
import type { Workbench } from "./forge/forge.ts";
import type { Remotes } from "./forge/remote.ts";
import { DeposedError, type ProjectLedger } from "./ledger.ts";
import type { Pauses } from "./pauses.ts";
import { Repository } from "./repository.ts";
import type { Draft } from "./rules/draft.ts";
import { roundOf } from "./rules/lookup.ts";
import { meetTrouble, mendTrouble } from "./rules/sorties.ts";

/** A passing fault is retried in silence this many times before people are told. */
const QUIET_FAILURES = 2;

/** What the Captains of one process share. */
export interface Station {
  runtime: Runtime;
  agents: AgentHost;
  remotes: Remotes;
  depot: Depot;
  pauses: Pauses;
  env: Environment;
  /** Starts whatever a sortie's state calls for. */
  reconcile(captain: Captain, mission: string): void;
  verify(captain: Captain, commit: string): ReturnType<Workbench["verify"]>;
}

/** One project's Captain for one epoch: its ledger, its repository, and its work in progress. */
export class Captain {
  readonly bus: Bus;
  readonly log: Logger;
  readonly chores = new Chores();
  readonly lanes = new Lanes();
  /** By mission, and `triage`. */
  readonly conversations = new Map<string, Conversation>();
  private readonly ending = new AbortController();
  private opening?: { source: string; repository: Promise<Repository> };
  private lastConfig: ProjectConfig;
  usedAt = Date.now();

  constructor(
    readonly station: Station,
    readonly name: string,
    readonly ledger: ProjectLedger,
  ) {
    this.bus = station.runtime.bus;
    this.log = station.runtime.log.child({ project: name, epoch: ledger.project.epoch });
    this.lastConfig = station.runtime.config().projects[name]!;
  }

  /** Aborts when this Captain resigns. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** A project that is taken out of fleet.yaml keeps its last settings while its Captain runs. */
  get config(): ProjectConfig {
    return (this.lastConfig = this.station.runtime.config().projects[this.name] ?? this.lastConfig);
  }

  /** A sortie that is known to need its Captain. */
  sortie(mission: string): Sortie {
    const sortie = this.ledger.open(mission);
    if (!sortie) throw new Error(`The sortie of ${this.name} in ${mission} has ended.`);
    return sortie;
  }

  /** Applies a rule, and starts the effects that the new state calls for. */
  async decide<T>(mission: string, rule: (draft: Draft) => T): Promise<T> {
    const { result, changed } = await this.ledger.commit(
      mission,
      () => ({ name: this.name, config: this.config, now: Date.now(), requestId }),
      rule,
      (draft) => this.shareCommits(draft),
    );
    if (changed) {
      this.usedAt = Date.now();
      this.station.reconcile(this, mission);
    }
    return result;
  }

  /** Runs a job that reads and then moves a sortie's branches, with no other such job in between. */
  onBranch<T>(mission: string, job: () => Promise<T>): Promise<T> {
    return this.lanes.run(`branch ${mission}`, job);
  }

  /** Runs an effect in the background until it succeeds. If it keeps failing, the mission is told why. */
  chore(mission: string, name: string, job: () => Promise<unknown>): void {
    const tell = (rule: (draft: Draft) => void): void => void this.decide(mission, rule).catch(() => undefined);
    this.chores.ensure(`${mission} ${name}`, async () => void (await job()), {
      failed: (err, failures) => {
        if (err instanceof DeposedError) return;
        this.log.warn({ err, mission, chore: name, failures }, "a chore failed");
        if (failures > QUIET_FAILURES) tell((draft) => meetTrouble(draft, name, this.station.runtime.secrets.redact(causeOf(err))));
      },
      succeeded: () => {
        if (this.ledger.open(mission)?.troubles[name] !== undefined) tell((draft) => mendTrouble(draft, name));
      },
    });
  }

  /** Clones on first use, and again looks up a source that has changed or could not be reached. */
  repository(): Promise<Repository> {
    const { source } = this.config;
    if (this.opening?.source === source) return this.opening.repository;
    const repository = this.lanes.run("clone", () => this.openRepository());
    this.opening = { source, repository };
    repository.catch(() => (this.opening = undefined));
    return repository;
  }

  async resign(): Promise<void> {
    this.ending.abort();
    this.chores.close();
    await Promise.all([this.ledger.close(), ...[...this.conversations.values()].map((conversation) => conversation.close())]);
  }

  /** The ledger must never name a commit that only this host has. */
  private async shareCommits(draft: Draft): Promise<void> {
    for (const { event } of draft.events.filter((each) => each.type === "sortie")) {
      if (event.type !== "head-moved" && event.type !== "base-moved" && event.type !== "restack-begun") continue;
      const base = "base" in event ? event.base : roundOf(draft.sortie, event.round).base!;
      await this.station.depot.share(this.name, "head" in event ? event.head : base, base);
    }
  }

  private async openRepository(): Promise<Repository> {
    const { runtime, remotes, env, depot } = this.station;
    const { epoch, fence } = this.ledger.project;
    const repository = await Repository.open({
      directory: runtime.home.checkout(this.name),
      remote: await remotes.locate(this.name),
      env,
      tenure: { epoch, name: fence, confirm: () => this.ledger.confirm() },
      config: () => this.config,
      verify: (commit) => this.station.verify(this, commit),
    });
    // The Captain before may have been on another host.
    const rounds = this.ledger.project.open
      .flatMap((mission) => this.ledger.open(mission)?.rounds ?? [])
      .filter((round) => !isEndedRound(round));
    for (const { base, head, restack, reviewed, pods } of rounds) {
      const commits = [
        base,
        head,
        restack?.head,
        reviewed,
        ...pods.flatMap(({ report, life }) => (life === "live" ? [report?.commit] : [])),
      ];
      for (const commit of commits) if (commit) await depot.obtain(this.name, commit);
    }
    return repository;
  }
}
