import { unknownMission } from "../../shared/bus/missions.ts";
import type { CallInput, CallOutput } from "../../shared/protocol/calls.ts";
import { addressOf } from "../../shared/protocol/entry.ts";
import { FLEET } from "../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import { digest, missionId, requestId } from "../../shared/runtime/ids.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Commands } from "./commands.ts";
import { Directories } from "./directory.ts";
import type { Missions } from "./missions.ts";
import { parseCommand } from "./rules/command.ts";
import { type Ask, ask } from "./rules/decide.ts";
import { issueKey, type IssueReference, issuesIn, saysOnlyAnIssue } from "./rules/references.ts";
import { calledSpecialist, projectCalled, route, topicOf } from "./rules/route.ts";
import { takeSkipPlan, withoutMention } from "./rules/wording.ts";
import { threadKey, type Threads } from "./threads.ts";

type Input = CallInput<"operator", "ask">;
type Output = CallOutput<"operator", "ask"> | Refusal;

/** The id of an ask's entry. Two people may choose the same id for their asks. */
export const askId = ({ id, person }: Pick<Input, "id" | "person">): string => digest(`${person.id} ${id}`, 16);

/** Works out what an ask is about and whom it is for, and records it in that mission. */
export class Asks {
  private readonly directories: Directories;

  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "config">,
    private readonly missions: Missions,
    private readonly threads: Threads,
    private readonly commands: Commands,
  ) {
    this.directories = new Directories(runtime);
  }

  async take(input: Input): Promise<Output> {
    const { person, thread, attachments, context } = input;
    const here = input.mission ?? (thread && (await this.threads.missionOf(thread)));
    const existing = here === undefined ? null : await this.missions.load(here);
    if (input.mission !== undefined && !existing) return unknownMission(input.mission);
    const id = askId(input);
    if (existing?.asks.includes(id)) return this.record(input, { id, mission: existing.id, person, text: input.text, projects: [] });

    const flagged = person.surface === "slack" ? takeSkipPlan(input.text) : { text: input.text, skipPlan: false };
    const text = withoutMention(flagged.text);
    if (!text) return refuse("empty-request", 'Say what you need, as in "in api: add a health endpoint".');
    const answered = await this.command(input, text, existing?.id);
    if (answered) return answered;

    const directory = await this.directories.covering(text, input.project, input.defaultProject);
    const { config } = directory;
    const specialist = calledSpecialist(config, text);
    // A thread keeps its mission, whatever issue a later message mentions. A question about an issue does not take it up.
    const issues = existing || specialist ? [] : issuesIn(text, config.github.apiUrl);
    const subject = issues.find(({ repository }) => projectCalled(directory, repository)) ?? issues[0];
    const mission = here ?? missionId(subject ? `issue ${issueKey(subject)}` : thread ? threadKey(thread) : `ask ${id}`);
    const state = existing ?? (subject ? await this.missions.get(mission) : null);
    const routed = state !== null && state.projects.length > 0;
    const projects = route(directory, { ...input, text: specialist?.rest ?? text, repository: subject?.repository, routed });
    if (isRefusal(projects)) return projects;
    if (!specialist && !routed && Object.keys(config.projects).length === 0) {
      return refuse("no-projects", "There are no projects yet. Add one with `fleet project add SOURCE`.");
    }

    const issue = subject && !state ? await this.read(subject) : undefined;
    const essential = subject && (projectCalled(directory, subject.repository) !== undefined || saysOnlyAnIssue(text));
    if (isRefusal(issue) && essential) return issue;
    return this.record(input, {
      ...{ id, mission, person, text, projects, thread, attachments },
      topic: topicOf(directory, text),
      to: specialist && addressOf({ role: "specialist", name: specialist.name }),
      issue: isRefusal(issue) ? undefined : issue,
      context: isRefusal(issue) ? `${context ?? ""}\n\nFleet could not read ${issueKey(subject!)}: ${issue.message}` : context,
      waiver: input.skipPlan || flagged.skipPlan ? requestId(`waiver ${mission} ${id}`) : undefined,
    });
  }

  /** An ask has a mission to answer in, so commands outside any mission share one per person. */
  private async command(input: Input, text: string, here?: string): Promise<Output | undefined> {
    const command = input.person.surface === "github" ? undefined : parseCommand(this.runtime.config(), text);
    if (!command) return undefined;
    const { person } = input;
    const desk = missionId(`desk ${person.id}`);
    const reply = await this.commands.answer(command, person, here === desk ? undefined : here);
    if (isRefusal(reply)) return reply;
    const topic = `Questions to the Operator from ${person.name}`;
    return this.record(input, { id: askId(input), mission: here ?? desk, person, text, projects: [], to: addressOf(FLEET), reply, topic });
  }

  private async read(reference: IssueReference): Promise<Ask["issue"] | Refusal> {
    const issue = await this.runtime.bus.calls.call("captain", "issue", reference);
    return isRefusal(issue) ? issue : { ...reference, ...issue };
  }

  private async record(input: Input, request: Ask): Promise<Output> {
    const config = this.runtime.config();
    if (request.thread && input.mission === undefined) {
      const refusal = ask(await this.missions.get(request.mission), request, config);
      if (isRefusal(refusal)) return refusal;
      // Two first messages of one thread can arrive together with different subjects. The later becomes a follow-up.
      if ((await this.threads.tie(request.thread, request.mission)) !== request.mission) return this.take(input);
    } else if (request.thread) await this.threads.tie(request.thread, request.mission);
    const state = await this.missions.run(request.mission, (each) => ask(each, request, config));
    return isRefusal(state) ? state : { mission: state.id, opened: state.asks[0] === request.id };
  }
}
