import { setTimeout as delay } from "node:timers/promises";
import type { Bus } from "../../shared/bus/bus.ts";
import { announce, type Decision, decisionSchema, Journal } from "../../shared/bus/journal.ts";
import type { Snapshot } from "../../shared/bus/views.ts";
import { isRefusal } from "../../shared/protocol/refusal.ts";
import type { Project, Sortie } from "../../shared/protocol/sortie.ts";
import { STREAMS, subjects } from "../../shared/protocol/subjects.ts";
import { sortieKey, VIEWS } from "../../shared/protocol/views.ts";
import { randomId } from "../../shared/runtime/ids.ts";
import { Lanes } from "../../shared/runtime/lanes.ts";
import { Draft, type Setting } from "./rules/draft.ts";
import { LedgerEvent, type SortieEvent } from "./rules/events.ts";
import { evolveProject, evolveSortie, NEW_PROJECT } from "./rules/evolve.ts";
import { needsCaptain } from "./rules/lookup.ts";

const SCHEMA = decisionSchema(LedgerEvent);
/** Within this time the server drops a repeated entry, so saying one again is harmless. */
const REPEATABLE_MS = 23 * 3600_000;

/** How long the records of waking an agent may trail, so that the prompt goes out first. */
const FLUSH_MS = 10;
/** How long the project's view may trail. It only spares the next epoch some work. */
const MARK_MS = 100;
const DECISION_BYTES = 1_000_000;

const HELD_EVENTS = 100;

/** A successor would hear the same from the channel, so these can wait for the decision that they lead to. */
const HEARING: SortieEvent["type"][] = ["entries-heard", "agent-woken", "person-asked"];
const WAKING: SortieEvent["type"][] = [...HEARING, "turn-begun"];
const areAll = (types: SortieEvent["type"][], events: LedgerEvent[]): boolean =>
  events.every((each) => each.type === "sortie" && types.includes(each.event.type));

/** An append whose answer was lost may be found with a successor's decisions after it. */
const isLatest = ({ stored, decisions }: { stored: boolean; decisions: unknown[] }): boolean => stored && decisions.length === 1;

/** This Captain's epoch is over, or it can no longer tell what it has stored. Its successor recovers. */
export class DeposedError extends Error {
  constructor() {
    super("This Captain has been replaced.");
  }
}

/**
 * A project's ledger, as its one writer holds it. Each sortie's view is its snapshot. The project's view is saved
 * last, so every decision past it may be unfinished, and is finished at the start of the next epoch.
 */
export class ProjectLedger {
  private readonly lanes = new Lanes();
  private readonly sorties = new Map<string, Snapshot<Sortie>>();
  private readonly journal: Journal<LedgerEvent>;
  private readonly head: Snapshot<Project> & { state: Project };
  private finished: Snapshot<Project>;
  /** What has been heard and not yet appended, with the state that it leads to. */
  private readonly held = new Map<string, { events: LedgerEvent[]; state: Sortie }>();
  private readonly unsaved = new Map<string, Snapshot<Sortie>>();
  private readonly unsaid: Decision<LedgerEvent>[] = [];
  private flushing?: Promise<void>;
  private marking?: NodeJS.Timeout;
  private deposed = false;

  private constructor(
    private readonly bus: Bus,
    private readonly name: string,
    snapshot: Snapshot<Project>,
    private readonly onDeposed: (cause: unknown) => void,
  ) {
    this.head = { ...snapshot, state: snapshot.state ?? NEW_PROJECT };
    this.finished = snapshot;
    this.journal = new Journal(bus, subjects.ledger(VIEWS.project.name, name), SCHEMA, snapshot.seq);
  }

  /** Appends the next epoch, which fails every later append of the holder before. */
  static async seize(bus: Bus, name: string, holder: string, onDeposed: (cause: unknown) => void): Promise<ProjectLedger> {
    const ledger = new ProjectLedger(bus, name, await bus.views.snapshot(VIEWS.project, name), onDeposed);
    await ledger.take(await ledger.journal.catchUp());
    for (let stored = false; !stored;) {
      const { epoch, fence } = ledger.project;
      const result = await ledger.journal.append(
        [{ type: "epoch-begun", epoch: epoch + 1, holder, fence: fence || randomId() }],
        Date.now(),
      );
      await ledger.take(result.decisions);
      stored = isLatest(result);
    }
    await ledger.flush();
    await Promise.all(ledger.project.open.map((mission) => ledger.load(mission)));
    return ledger;
  }

  /** Whether the ledger holds anything past a snapshot. */
  static async isAhead(bus: Bus, name: string, seq: number): Promise<boolean> {
    return ((await bus.streams.last(STREAMS.ledgers, subjects.ledger(VIEWS.project.name, name)))?.seq ?? 0) > seq;
  }

  get project(): Project {
    return this.head.state;
  }

  /** A sortie that still needs its Captain. */
  open(mission: string): Sortie | undefined {
    return (this.held.get(mission) ?? this.sorties.get(mission))?.state ?? undefined;
  }

  /** Any sortie, also one that has ended. */
  async read(mission: string): Promise<Sortie | null> {
    return this.open(mission) ?? this.lanes.run("ledger", async () => (await this.load(mission)).state);
  }

  /** Runs a rule on the latest state and stores what it decided. Gives the rule's own result. For hearing, see `flushed`. */
  commit<T>(
    mission: string,
    setting: () => Setting,
    rule: (draft: Draft) => T,
    beforeAppend: (draft: Draft) => Promise<void>,
  ): Promise<{ result: T; changed: boolean }> {
    return this.lanes.run("ledger", async () => {
      if (this.deposed) throw new DeposedError();
      const snapshot = await this.load(mission);
      const held = this.held.get(mission);
      const draft = new Draft(setting(), mission, this.project, (held ?? snapshot).state);
      const result = rule(draft);
      if (isRefusal(result) || draft.events.length === 0) return { result, changed: false };
      // The append would fail, and each successor would try it again.
      if (Buffer.byteLength(JSON.stringify(draft.events)) > DECISION_BYTES) throw new Error("This is too large to store. Shorten it.");
      const events = [...(held?.events ?? []), ...draft.events];
      const waking = this.sorties.has(mission) && areAll(WAKING, events);
      if (waking) this.flushLater();
      if (waking && areAll(HEARING, events) && events.length <= HELD_EVENTS) {
        this.held.set(mission, { events, state: draft.sortie });
        return { result, changed: true };
      }
      await beforeAppend(draft);
      await this.guard(async () => {
        await this.append(mission, snapshot, events, draft.setting.now);
        if (!waking) await this.flush();
      });
      return { result, changed: true };
    });
  }

  /** Resolves once all that has been heard so far is stored. Until then, nobody may be told that it was heard. */
  async flushed(): Promise<void> {
    await this.flushing;
  }

  /** Throws unless nobody else has written since this Captain last did. */
  confirm(): Promise<void> {
    return this.lanes.run("ledger", () =>
      this.guard(async () => {
        if (this.deposed || (await this.journal.catchUp()).length > 0) throw new DeposedError();
      }),
    );
  }

  /** Whether `confirm` succeeds. If not, this Captain has stepped down. */
  isCurrent(): Promise<boolean> {
    return this.confirm().then(
      () => true,
      (error: unknown) => {
        if (error instanceof DeposedError) return false;
        throw error;
      },
    );
  }

  /** Writes a damaged view again. */
  rebuild(mission: string | undefined): Promise<void> {
    return this.lanes.run("ledger", async () => {
      if (mission === undefined) return this.saveProject();
      const snapshot = await this.load(mission);
      if (snapshot.state) await this.saveSortie(mission, snapshot);
    });
  }

  async close(): Promise<void> {
    this.deposed = true;
    await this.lanes.run("ledger", () => this.saveProject()).catch(() => undefined);
  }

  private async guard(job: () => Promise<void>): Promise<void> {
    try {
      await job();
    } catch (error) {
      if (!this.deposed) this.onDeposed(error);
      this.deposed = true;
      throw error;
    }
  }

  private async append(mission: string, snapshot: Snapshot<Sortie>, events: LedgerEvent[], at: number): Promise<void> {
    const result = await this.journal.append(events, at);
    if (!isLatest(result)) throw new DeposedError();
    await this.take(result.decisions, new Map([[mission, snapshot]]));
    this.held.delete(mission);
  }

  private async load(mission: string): Promise<Snapshot<Sortie>> {
    const known = this.sorties.get(mission) ?? this.unsaved.get(mission);
    if (known) return known;
    const snapshot = await this.bus.views.snapshot(VIEWS.sortie, sortieKey(mission, this.name));
    if (snapshot.state === null && snapshot.revision > 0) {
      const history = new Journal(this.bus, subjects.ledger(VIEWS.project.name, this.name), SCHEMA, 0);
      for (const decision of await history.catchUp()) if (decision.seq <= this.head.seq) apply(snapshot, mission, decision);
    }
    if (snapshot.state && needsCaptain(snapshot.state)) this.sorties.set(mission, snapshot);
    return snapshot;
  }

  private async take(decisions: Decision<LedgerEvent>[], touched = new Map<string, Snapshot<Sortie>>()): Promise<void> {
    if (decisions.length === 0) return;
    const project = { ...this.project, invitations: structuredClone(this.project.invitations) };
    for (const decision of decisions) {
      for (const event of decision.events) if (event.type !== "sortie" && event.type !== "said") evolveProject(project, event);
      const mission = decision.events.find((event) => event.type === "sortie")?.mission;
      if (mission === undefined) continue;
      const snapshot = touched.get(mission) ?? (await this.load(mission));
      touched.set(mission, snapshot);
      if (decision.seq > snapshot.seq) apply(snapshot, mission, decision);
    }
    for (const [mission, snapshot] of touched) {
      const open = snapshot.state !== null && needsCaptain(snapshot.state);
      if (open) this.sorties.set(mission, snapshot);
      else this.sorties.delete(mission);
      if (open !== project.open.includes(mission))
        project.open = open ? [...project.open, mission] : project.open.filter((each) => each !== mission);
      project.pullRequests = Math.max(
        project.pullRequests,
        ...(snapshot.state?.rounds ?? []).map(({ pullRequest }) => pullRequest?.number ?? 0),
      );
    }
    Object.assign(this.head, { state: project, seq: decisions.at(-1)!.seq });
    for (const [mission, snapshot] of touched) this.unsaved.set(mission, snapshot);
    this.unsaid.push(...decisions.filter((decision) => decision === decisions.at(-1) || Date.now() - decision.at < REPEATABLE_MS));
  }

  /** Views go first, so that whoever an entry wakes finds the state that it speaks of. */
  private async flush(): Promise<void> {
    for (const [mission, snapshot] of this.unsaved) if (snapshot.state) await this.saveSortie(mission, snapshot);
    this.unsaved.clear();
    const decisions = this.unsaid.splice(0);
    for (const decision of decisions) await announce(this.bus, decision);
    this.finished = { ...this.head, revision: this.finished.revision };
    // Other Captains read the invitations from this view.
    if (decisions.some(({ events }) => events.some(({ type }) => type === "invitation-answered"))) return this.saveProject();
    this.marking ??= setTimeout(() => void this.saveProject().catch(() => undefined), MARK_MS);
  }

  private flushLater(): void {
    if (this.flushing) return;
    const job = async (): Promise<void> => {
      if (this.deposed) throw new DeposedError();
      for (const [mission, { events }] of this.held) await this.append(mission, this.sorties.get(mission)!, events, Date.now());
      if (this.unsaved.size > 0) await this.flush();
      this.flushing = undefined;
    };
    this.flushing = delay(FLUSH_MS).then(() => this.lanes.run("ledger", () => this.guard(job)));
    this.flushing.catch(() => undefined);
  }

  private async saveSortie(mission: string, snapshot: Snapshot<Sortie>): Promise<void> {
    snapshot.revision = await this.bus.views.save(VIEWS.sortie, sortieKey(mission, this.name), snapshot);
  }

  private saveProject(): Promise<void> {
    clearTimeout(this.marking);
    this.marking = undefined;
    return this.lanes.run("view", async () => {
      const revision = await this.bus.views.save(VIEWS.project, this.name, this.finished);
      this.finished.revision = revision;
    });
  }
}

function apply(snapshot: Snapshot<Sortie>, mission: string, { events, seq, at }: Decision<LedgerEvent>): void {
  const own = events.filter((event) => event.type === "sortie").filter((event) => event.mission === mission);
  if (own.length === 0) return;
  snapshot.state = own.reduce((state, { event }) => evolveSortie(state, mission, event, at), structuredClone(snapshot.state));
  snapshot.seq = seq;
}
