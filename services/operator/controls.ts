import { standingOf } from "../../shared/bus/invitations.ts";
import { readSorties, unknownMission } from "../../shared/bus/missions.ts";
import type { CallInput } from "../../shared/protocol/calls.ts";
import { findProject, unknownProject } from "../../shared/protocol/config.ts";
import { addresses } from "../../shared/protocol/entry.ts";
import type { Mission } from "../../shared/protocol/mission.ts";
import { sameName } from "../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { interruptElsewhere } from "./agents/interrupts.ts";
import type { Missions } from "./missions.ts";
import { refuseStranger, stopRouting } from "./rules/decide.ts";
import { restAs } from "./rules/rest.ts";

type Done = Record<string, never> | Refusal;

/** Stopping, archiving and leaving, which each project's Captain carries out. */
export class Controls {
  constructor(
    private readonly runtime: Runtime,
    private readonly missions: Missions,
    /** Interrupts the mission's agents in this service. */
    private readonly interrupt: (mission: string) => void,
  ) {}

  async stop({ person, mission: id, pod }: CallInput<"operator", "stop">): Promise<Done> {
    const mission = await this.missions.get(id);
    if (!mission) return unknownMission(id);
    const target = pod === undefined ? undefined : await this.findPod(mission, pod);
    if (isRefusal(target)) return target;
    const projects = target ? [target.project] : mission.projects;
    const refusal = refuseStranger(this.runtime.config(), person, mission, projects);
    if (refusal) return refusal;
    if (!target) await this.silence(id);
    const stop = (project: string): Promise<object> =>
      this.runtime.bus.calls.call("captain", "stop", { project, mission: id, by: person.name, pod: target?.name });
    return target ? this.tell(mission, projects, stop) : this.tellAll(mission, stop);
  }

  async archive({ person, mission: id, project }: CallInput<"operator", "archive">, leave = false): Promise<Done> {
    const mission = await this.missions.get(id);
    if (!mission) return unknownMission(id);
    const projects = project === undefined ? mission.projects : this.findSortie(mission, project);
    if (isRefusal(projects)) return projects;
    const refusal = refuseStranger(this.runtime.config(), person, mission, projects);
    if (refusal) return refusal;
    if (project === undefined) {
      await this.missions.run(id, (state) => restAs(state, "archived"));
      await this.silence(id);
    }
    if (projects.length === 0) await this.lapseRequests(id);
    const archive = (each: string): Promise<object> => this.archiveSortie(id, each, person.name, leave);
    return project === undefined ? this.tellAll(mission, archive) : this.tell(mission, projects, archive);
  }

  /** A project that a surface takes out of a mission has its sortie archived. A Captain that calls has seen to that itself. */
  async leave({ mission: id, member }: CallInput<"operator", "leave">, byCaptain: boolean): Promise<Done> {
    const mission = await this.missions.get(id);
    if (!mission) return unknownMission(id);
    if (member.role === "captain" && !byCaptain) {
      const projects = this.findSortie(mission, member.name);
      return isRefusal(projects) ? projects : this.tell(mission, projects, (project) => this.archiveSortie(id, project, "a member", true));
    }
    await this.missions.leave(id, member);
    return {};
  }

  private async archiveSortie(mission: string, project: string, by: string, leave: boolean): Promise<object> {
    const result = await this.runtime.bus.calls.call("captain", "archive", { project, mission, by, leave });
    if (leave && !isRefusal(result)) await this.missions.leave(mission, { role: "captain", name: project });
    return result;
  }

  /** Reaches every Captain even if one fails. A project whose sortie never opened has nothing to refuse. */
  private async tell(mission: Mission, projects: string[], call: (project: string) => Promise<object>): Promise<Done> {
    const results = await Promise.all(projects.map(call));
    if (!results.some(isRefusal)) return {};
    const sorties = await readSorties(this.runtime.bus, mission);
    return results.filter((_result, index) => sorties.some(({ project }) => project === projects[index])).find(isRefusal) ?? {};
  }

  /** Also reaches the projects that are being invited. They come last, since a Captain can invite until it is stopped. */
  private async tellAll(mission: Mission, call: (project: string) => Promise<object>): Promise<Done> {
    const { bus, config } = this.runtime;
    const result = await this.tell(mission, mission.projects, call);
    const others = Object.keys(config().projects).filter((project) => !mission.projects.includes(project));
    await Promise.all(others.map(async (project) => (await standingOf(bus, mission.id, project)) !== "absent" && call(project)));
    return result;
  }

  private async silence(mission: string): Promise<void> {
    await this.missions.run(mission, stopRouting);
    this.interrupt(mission);
    await interruptElsewhere(this.runtime, mission);
  }

  /** The council service does this when a mission's last sortie is archived, but this mission has none. */
  private async lapseRequests(mission: string): Promise<void> {
    const { views, calls } = this.runtime.bus;
    for (const item of await views.list(VIEWS.inbox)) {
      if (item.mission === mission) await calls.call("council", "lapse", { id: item.id, reason: "the mission was archived." });
    }
  }

  private findSortie(mission: Mission, written: string): string[] | Refusal {
    const config = this.runtime.config();
    const project = mission.projects.find((each) => sameName(each, written)) ?? findProject(config, written);
    if (project === undefined) return unknownProject(config, written);
    if (mission.projects.includes(project)) return [project];
    return refuse(
      "not-in-mission",
      `${project} has no sortie in this mission. Its projects are: ${mission.projects.join(", ") || "none"}.`,
    );
  }

  private async findPod(mission: Mission, written: string): Promise<{ project: string; name: string } | Refusal> {
    const live = (await readSorties(this.runtime.bus, mission)).flatMap(({ project, rounds }) =>
      rounds.flatMap(({ pods }) => pods.filter(({ life }) => life === "live").map(({ name }) => ({ role: "pod" as const, name, project }))),
    );
    const namesOf = (pods: typeof live): string => pods.map(({ project, name }) => `${project}/${name}`).join(", ");
    const found = live.filter((pod) => addresses(written, pod));
    if (found.length > 1) return refuse("ambiguous-agent", `Several Pods are called "${written}". Name one of: ${namesOf(found)}.`);
    return found[0] ?? refuse("unknown-agent", `This mission has no live Pod "${written}". Its Pods are: ${namesOf(live) || "none"}.`);
  }
}
