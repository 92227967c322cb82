import { setTimeout as delay } from "node:timers/promises";
import { UnreachableError } from "../../shared/bus/calls.ts";
import { unknownProject } from "../../shared/protocol/config.ts";
import { addressChannel } from "../../shared/protocol/entry.ts";
import type { Refusal } from "../../shared/protocol/refusal.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import { Captain, type Station } from "./captain.ts";
import { listenToAddress, listenToMission } from "./effects/listening.ts";
import { LEASE_MS, type Leases } from "./leases.ts";
import { ProjectLedger } from "./ledger.ts";
import { archiveIfQuiet, lookAround, reconcile } from "./reconcile.ts";

const BEAT_MS = LEASE_MS / 3;
const IDLE_MS = 60_000;
const HANDOVER_MS = 4 * LEASE_MS;

/** The Captains that this process holds. Each starts on demand, and steps down when it is idle or has been replaced. */
export class Roster {
  private readonly captains = new Map<string, Captain>();
  private readonly lanes = new Lanes();
  private readonly ending = new AbortController();
  /** Projects that may have unfinished work and no Captain. */
  private readonly unattended: Set<string>;
  /** Projects whose Captains are stepping down for want of work, and so still count as busy. */
  private readonly leaving = new Set<string>();
  /** No project was busy at the last look, so no lease can have run out before this time. */
  private quietUntil = 0;

  constructor(
    private readonly station: Station,
    private readonly leases: Leases,
  ) {
    this.unattended = new Set(Object.keys(station.runtime.config().projects));
  }

  start(): void {
    void this.repeat(
      () => BEAT_MS,
      () => this.beat(),
    );
    void this.repeat(
      () => this.station.runtime.config().pollSeconds * 1000,
      () => this.poll(),
    );
  }

  /** Runs a job with the project's Captain: `here`, starting it if need be, or on the instance that holds it. */
  async with<T>(project: string, here: (captain: Captain) => Promise<T>, there: (instance: string) => Promise<T>): Promise<T | Refusal> {
    const config = this.station.runtime.config();
    if (!this.captains.has(project) && !Object.hasOwn(config.projects, project)) return unknownProject(config, project);
    for (const deadline = Date.now() + HANDOVER_MS; ; await delay(100)) {
      const holder = this.captains.get(project) ?? (await this.summon(project));
      if (typeof holder !== "string") {
        holder.usedAt = Date.now();
        return here(holder);
      }
      const waiting = new AbortController();
      try {
        return await Promise.race([there(holder), this.handover(project, holder, waiting.signal)]);
      } catch (error) {
        // A holder that has died keeps its lease for a moment.
        if (!(error instanceof UnreachableError) || Date.now() > deadline) throw error;
      } finally {
        waiting.abort();
      }
    }
  }

  /** The projects whose Captains are here; with `mission`, those that have it open. */
  held(mission?: string): string[] {
    return [...this.captains.values()].filter(({ ledger }) => !mission || ledger.open(mission)).map(({ name }) => name);
  }

  /** The projects that have a Captain on any instance. */
  busy(): Promise<string[]> {
    return this.leases.busy();
  }

  async close(): Promise<void> {
    this.ending.abort();
    await Promise.all([...this.captains.values()].map((captain) => this.stepDown(captain, false)));
  }

  /** Throws once a holder has lost its lease. The server goes on routing to one whose machine has died silently. */
  private async handover(project: string, holder: string, signal: AbortSignal): Promise<never> {
    do await delay(BEAT_MS / 2, undefined, { signal });
    while ((await this.leases.holder(project).catch(() => holder)) === holder);
    throw new UnreachableError(`The Captain of ${project} has been replaced.`);
  }

  /** The project's Captain, or the instance that holds its lease. */
  private summon(project: string): Promise<Captain | string> {
    return this.lanes.run(project, async () => {
      const known = this.captains.get(project);
      if (known) return known;
      this.ending.signal.throwIfAborted();
      const { bus, instance, log } = this.station.runtime;
      const holder = await this.leases.claim(project);
      if (holder !== instance) return holder;

      const ledger = await ProjectLedger.seize(bus, project, instance, (err) => {
        log.warn({ err, project }, "a Captain lost its ledger");
        void this.stepDown(captain, false);
      });
      const captain: Captain = new Captain(this.station, project, ledger);
      this.captains.set(project, captain);
      captain.log.info("Captain started");
      resume(captain);
      return captain;
    });
  }

  private stepDown(captain: Captain, idle: boolean): Promise<void> {
    if (this.captains.get(captain.name) !== captain) return Promise.resolve();
    this.captains.delete(captain.name);
    (idle ? this.leaving : this.unattended).add(captain.name);
    return this.lanes.run(captain.name, async () => {
      await captain.resign();
      await this.leases.release(captain.name, idle).catch(() => undefined);
      this.leaving.delete(captain.name);
      captain.log.info({ idle }, "Captain stepped down");
    });
  }

  /** Extends this process's leases, and takes over projects that have work and no Captain. */
  private async beat(): Promise<void> {
    const { instance, log } = this.station.runtime;
    if (this.captains.size + this.unattended.size === 0 && Date.now() < this.quietUntil) return;
    await Promise.all(
      [...this.captains.values()].map(async (captain) => {
        const { open, invitations } = captain.ledger.project;
        const idle = open.length === 0 && invitations.length === 0 && captain.chores.idle && Date.now() - captain.usedAt > IDLE_MS;
        if (idle || (await this.leases.claim(captain.name)) !== instance) void this.stepDown(captain, idle);
      }),
    );
    const leaving = new Set(this.leaving);
    const busy = (await this.leases.busy()).filter((project) => !leaving.has(project));
    this.quietUntil = busy.length === 0 ? Date.now() + LEASE_MS : 0;
    for (const project of new Set([...busy, ...this.unattended])) {
      if (this.captains.has(project) || !Object.hasOwn(this.station.runtime.config().projects, project)) continue;
      this.unattended.delete(project);
      const takeOver = async (): Promise<unknown> => (busy.includes(project) || (await this.hasWork(project))) && this.summon(project);
      takeOver().catch((err: unknown) => {
        log.warn({ err, project }, "could not start a Captain");
        this.unattended.add(project);
      });
    }
  }

  /** Redis may have been wiped, so the ledger has the last word on who needs a Captain. */
  private async hasWork(project: string): Promise<boolean> {
    const { bus } = this.station.runtime;
    const { state, seq } = await bus.views.snapshot(VIEWS.project, project);
    if (state && (state.open.length > 0 || state.invitations.length > 0)) return true;
    return (await ProjectLedger.isAhead(bus, project, seq)) || (await bus.channels.list(addressChannel(project), state?.heard)).length > 0;
  }

  private poll(): void {
    for (const captain of this.captains.values()) {
      for (const mission of captain.ledger.project.open) {
        lookAround(captain, mission);
        archiveIfQuiet(captain, mission);
      }
    }
  }

  private async repeat(interval: () => number, job: () => Promise<void> | void): Promise<void> {
    const { signal } = this.ending;
    while (!signal.aborted) {
      await Promise.resolve()
        .then(job)
        .catch((err: unknown) => this.station.runtime.log.warn({ err }, "could not reach Redis"));
      await delay(interval(), undefined, { signal }).catch(() => undefined);
    }
  }
}

/** Picks up where the last Captain left off. */
function resume(captain: Captain): void {
  const { open, invitations } = captain.ledger.project;
  captain.chore("project", "address", () => listenToAddress(captain));
  for (const mission of new Set([...open, ...invitations.map((invitation) => invitation.mission)])) {
    captain.chore(mission, "listen", () => listenToMission(captain, mission));
    reconcile(captain, mission);
    lookAround(captain, mission);
  }
  if (open.some((mission) => captain.ledger.open(mission)?.rounds.some(({ pushed, delivery }) => pushed || delivery))) {
    captain.chore("project", "fence", async () => (await captain.repository()).fence.seizeRemote());
  }
}
