import { z } from "zod";
import { findProject, unknownProject } from "../../../shared/protocol/config.ts";
import { missionChannel } from "../../../shared/protocol/entry.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { tool, type ToolInput } from "../../../shared/protocol/tools.ts";
import { transcriptOf } from "../../../shared/protocol/turn.ts";
import { instructionsFor } from "../../../shared/runtime/instructions.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Missions } from "../missions.ts";
import { type Choice, choose, OPERATOR } from "../rules/decide.ts";
import { routingPrompt, whichProject } from "../rules/prompts.ts";
import type { Job, Turns } from "./turns.ts";

const sentence = (description: string) => z.string().trim().min(1).max(2000).describe(description);

const TOOLS = {
  choose_project: tool("Send the request to a project's Captain. The person is told your choice and your reason.", {
    project: sentence("The project's name."),
    reason: sentence("One sentence: what in the request and the project's description points to it."),
  }),
  ask_person: tool("Ask the person which project they mean. End your turn: their reply routes the request.", {
    question: sentence("One short question that names the likely projects."),
  }),
};

/** The Operator agent, for requests that name no project. */
export class Router {
  constructor(
    private readonly runtime: Runtime,
    private readonly missions: Missions,
    private readonly turns: Turns,
  ) {}

  route(mission: string): Promise<void> {
    const { bus, config } = this.runtime;
    let ask = "";
    const prepare = async (): Promise<Job | undefined> => {
      const state = await this.missions.get(mission);
      if (state?.unrouted?.waitsOn !== "operator" || state.errands.length > 0) return undefined;
      ask = state.unrouted.id;
      const text = routingPrompt(instructionsFor(this.runtime, "operator"), config(), await bus.channels.list(missionChannel(mission)));
      const call = (name: string, input: unknown): Promise<object> => this.call(mission, ask, name, input);
      return {
        spec: { key: `operator-${mission}`, author: OPERATOR, mission, transcript: transcriptOf.operator, tools: TOOLS, call },
        prompt: { text },
      };
    };
    // An agent that fails, or ends its turn without a choice, leaves the question to the person.
    return this.turns.run(mission, "operator", prepare, async (outcome) => {
      if (outcome) await this.record(mission, ask, { question: whichProject(config(), outcome.failure?.message) });
    });
  }

  private async call(mission: string, ask: string, name: string, input: unknown): Promise<object | Refusal> {
    if (name === "ask_person") return this.record(mission, ask, input as ToolInput<typeof TOOLS.ask_person>);
    const { project: written, reason } = input as ToolInput<typeof TOOLS.choose_project>;
    const project = findProject(this.runtime.config(), written);
    return project === undefined ? unknownProject(this.runtime.config(), written) : this.record(mission, ask, { project, reason });
  }

  private async record(mission: string, ask: string, choice: Choice): Promise<object | Refusal> {
    const result = await this.missions.run(mission, (state) => {
      const events = choose(state, ask, choice);
      return events.length > 0 ? events : refuse("already-routed", "This request has been dealt with. End your turn.");
    });
    return "refused" in result ? result : { status: "question" in choice ? "asked" : "routed" };
  }
}
