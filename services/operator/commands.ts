import { readStatus, unknownMission } from "../../shared/bus/missions.ts";
import { mayDecide } from "../../shared/protocol/authority.ts";
import { findProject, unknownProject } from "../../shared/protocol/config.ts";
import type { Person } from "../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import type { MissionStatus } from "../../shared/protocol/status.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Controls } from "./controls.ts";
import type { Missions } from "./missions.ts";
import type { Command } from "./rules/command.ts";
import { memberOf } from "./rules/decide.ts";
import { describeFleet, describeInbox, describeMission, describeProjects, HELP } from "./rules/replies.ts";

const or = (result: object, reply: string): string | Refusal => (isRefusal(result) ? result : reply);

/** Answers commands and status questions from the views, with no model and no Captain's turn. */
export class Commands {
  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "config">,
    private readonly missions: Missions,
    private readonly controls: Controls,
  ) {}

  /** `here` is the mission in which the command was given. */
  async answer({ verb, project, pod, ...command }: Command, person: Person, here?: string): Promise<string | Refusal> {
    const { bus } = this.runtime;
    const config = this.runtime.config();
    if (verb === "help") return HELP;
    if (verb === "projects") return describeProjects(config);
    if (verb === "inbox") return describeInbox((await bus.views.list(VIEWS.inbox)).filter((item) => mayDecide(config, person, item)));

    const mission = command.mission === undefined ? here : await this.expand(command.mission);
    if (isRefusal(mission)) return mission;
    if (mission === undefined) {
      return verb === "status"
        ? this.fleetStatus(project)
        : refuse("mission-needed", `Which mission? Say \`${verb} MISSION\`; \`status\` lists them.`);
    }
    switch (verb) {
      case "status": {
        const [status, inbox] = await Promise.all([readStatus(bus, mission), bus.views.list(VIEWS.inbox)]);
        const open = inbox.filter((item) => item.mission === mission);
        return isRefusal(status) ? status : describeMission(status, open);
      }
      case "stop":
        return or(await this.controls.stop({ person, mission, pod }), `Stopped ${pod ?? `\`${mission}\``}. A follow-up resumes the work.`);
      case "archive":
        return or(
          await this.controls.archive({ person, mission, project }),
          `Archived ${project ?? `\`${mission}\``}. Branches are kept, and a follow-up reopens it.`,
        );
      case "join": {
        const member = memberOf(config, person, (await this.missions.get(mission))?.projects ?? []);
        return or(await this.missions.join(mission, member), `You are a member of \`${mission}\`.`);
      }
      case "leave":
        return project === undefined
          ? or(
              await this.missions.leave(mission, { role: "member", name: person.id }),
              `You have left \`${mission}\`. It goes on without you.`,
            )
          : or(
              await this.controls.archive({ person, mission, project }, true),
              `${project} has left \`${mission}\`. Its branches are kept.`,
            );
    }
  }

  private async expand(prefix: string): Promise<string | Refusal> {
    if (await this.missions.get(prefix)) return prefix;
    const ids = (await this.missions.list()).map(({ id }) => id).filter((id) => id.startsWith(prefix));
    if (ids.length > 1)
      return refuse("ambiguous-mission", `Several missions start with "${prefix}": ${ids.join(", ")}. Give more of the id.`);
    return ids[0] ?? unknownMission(prefix);
  }

  /** Each project lists the missions that it still works on, so this does not grow with history. */
  private async fleetStatus(written?: string): Promise<string | Refusal> {
    const { bus } = this.runtime;
    const config = this.runtime.config();
    const project = written && findProject(config, written);
    if (written && !project) return unknownProject(config, written);
    const ids = new Set((await bus.views.list(VIEWS.project, project)).flatMap(({ open }) => open));
    const statuses = await Promise.all([...ids].map((id) => readStatus(bus, id)));
    const running = statuses.filter(
      (each): each is MissionStatus => !isRefusal(each) && each.state !== "archived" && each.state !== "finished",
    );
    return describeFleet(running.sort((a, b) => b.changedAt - a.changedAt));
  }
}
