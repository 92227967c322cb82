import type { ProjectConfig } from "../../../shared/protocol/config.ts";
import { missionChannel, type Post, say } from "../../../shared/protocol/entry.ts";
import { type Author, FLEET } from "../../../shared/protocol/names.ts";
import type { NewRequest } from "../../../shared/protocol/request.ts";
import type { Pending, Project, Round, Sortie } from "../../../shared/protocol/sortie.ts";
import { CAPTAIN, type LedgerEvent, type ProjectEvent, type SortieEvent } from "./events.ts";
import { evolveProject, evolveSortie } from "./evolve.ts";
import { activeRound, addresseeOf, addressOfAgent } from "./lookup.ts";

/** All that a rule knows beside the state. */
export interface Setting {
  name: string;
  config: ProjectConfig;
  now: number;
  requestId(key: string): string;
}

type Asking = Pick<Pending, "purpose" | "round" | "pod"> & Omit<NewRequest, "id" | "mission" | "project" | "by"> & { by?: Author };

/**
 * A decision in the making, about one mission. A rule adds events and sees their result at once, on a copy of the
 * state. If it returns a refusal, the draft is thrown away.
 */
export class Draft {
  readonly events: LedgerEvent[] = [];
  readonly project: Project;
  private state: Sortie | null;

  constructor(
    readonly setting: Setting,
    readonly mission: string,
    project: Project,
    sortie: Sortie | null,
  ) {
    this.project = { ...project, invitations: structuredClone(project.invitations) };
    this.state = structuredClone(sortie);
  }

  get exists(): boolean {
    return this.state !== null;
  }

  get sortie(): Sortie {
    return this.state!;
  }

  get round(): Round {
    return activeRound(this.sortie);
  }

  add(...events: SortieEvent[]): void {
    for (const event of events) {
      this.state = evolveSortie(this.state, this.mission, event, this.setting.now);
      this.events.push({ type: "sortie", mission: this.mission, event });
    }
  }

  addToProject(event: ProjectEvent): void {
    evolveProject(this.project, event);
    this.events.push(event);
  }

  /** Says something in the mission's channel, by default in Fleet's own voice. */
  say(post: Post, author: Author = FLEET): void {
    this.events.push(say(missionChannel(this.mission), author, { project: this.setting.name, ...post }));
  }

  sayAs(agent: string, post: Post): void {
    const { role, name } = addresseeOf(this.sortie, agent);
    this.say(post, { role, name });
  }

  progress(text: string): void {
    this.say({ kind: "progress", text });
  }

  /** Wakes an agent with news that it must act on. */
  notify(text: string, agent: string = CAPTAIN, kind: "notice" | "review" = "notice"): void {
    this.say({ kind, text, to: addressOfAgent(this.sortie, agent) });
  }

  askCouncil({ purpose, round, pod, by = FLEET, ...request }: Asking): string {
    const { mission, setting } = this;
    const id = setting.requestId(`${mission} ${setting.name} ${this.sortie.requestsRaised}`);
    const draft = { ...request, id, mission, project: setting.name, by };
    this.add({
      type: "request-drafted",
      pending: { id, kind: request.kind, purpose, round, pod, revision: request.revision, draft, withdrawn: null },
    });
    return id;
  }

  withdraw(which: (pending: Pending) => boolean, reason: string): void {
    for (const { id } of this.sortie.pending.filter((pending) => pending.withdrawn === null && which(pending))) {
      this.add({ type: "request-withdrawn", id, reason });
    }
  }

  /** True the first time that a round meets this key. */
  firstTime(round: Round, key: string): boolean {
    if (round.noticed.includes(key)) return false;
    this.add({ type: "noticed", round: round.number, key });
    return true;
  }
}
