import { z } from "zod";
import { Name, type Person, sameName } from "./names.ts";

/** People write one value where a list is expected, and leave a key empty. */
const list = <T extends z.ZodType>(item: T) =>
  z.preprocess((value) => (Array.isArray(value) ? value : value === null ? [] : [value]), z.array(item));

const section = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value ?? {}, schema);

const Switch = z.union([z.boolean(), z.stringbool()], "expected true or false");
const choice = <const T extends readonly [string, ...string[]]>(values: T) =>
  z.preprocess((value) => (typeof value === "string" ? value.toLowerCase() : value), z.enum(values));

const Word = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
const SlackUser = z
  .string()
  .toUpperCase()
  .regex(/^[UW][A-Z0-9_]+$/, "expected a Slack user id such as U012AB3CD");
const RefName = Word.pipe(
  z.string().regex(/^(?![-/.])(?!.*(\.\.|\/\/|\/\.|@\{|\.lock(\/|$)))[^\s~^:?*[\\]*$/, "not valid in a git branch name"),
);
const InsidePath = z.string().regex(/^(?![/~])(?!(.*\/)?(\.\.|\.git)(\/|$)).+$/, "expected a path inside the repository");
const numeric = <T extends z.ZodNumber>(schema: T) =>
  z.preprocess((value) => (typeof value === "string" && /^\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : value), schema);
const Positive = numeric(z.number().positive());
const Count = numeric(z.int().positive());
const Port = numeric(z.int().min(0).max(65535));

export const AgentConfig = z.strictObject({
  command: z.string().min(1).optional().describe("The program. Leave out to adjust a built-in agent."),
  args: list(Word).default([]).describe("Its arguments."),
  env: section(z.record(z.string(), Word)).describe("Environment variables for it."),
});
export type AgentConfig = z.infer<typeof AgentConfig>;

export const ProjectConfig = z.strictObject({
  source: z
    .string("a project needs a source: a path, a URL or owner/repo")
    .trim()
    .regex(/^[^-]/, "expected a path, a URL or owner/repo")
    .describe("A path, a URL or owner/repo."),
  base: RefName.optional().describe("The branch that work lands on. Default: the remote's default branch."),
  description: z.string().optional().describe("Helps the Operator choose a project."),
  aliases: list(Word).default([]).describe("Other names that people use for the project."),
  channel: z.string().toUpperCase().optional().describe("The id of the Slack channel bound to the project."),
  council: list(SlackUser).optional().describe("Replaces the fleet's Council for this project."),
  agent: Name.optional().describe("Replaces the fleet's agent for this project."),
  setup: Word.optional().describe("A shell command that prepares a new checkout."),
  verify: Word.optional().describe("A shell command that must pass before a merge."),
  copy: list(InsidePath).default([]).describe("Ignored files to copy into each checkout."),
  maxPods: Count.default(6).describe("Pods per round."),
  planGate: Switch.default(true).describe("Whether a plan needs approval before Pods start."),
  mergeGate: Switch.default(true).describe("False leaves landing to people on the forge."),
  mergeMethod: choice(["merge", "squash", "rebase"]).default("squash").describe("How a pull request lands."),
  reviewers: list(Word).default([]).describe("Users or org/team names to ask for a review."),
  draft: Switch.default(false).describe("Open pull requests as drafts."),
  branchPrefix: RefName.default("fleet/").describe("The start of every branch name."),
});
export type ProjectConfig = z.infer<typeof ProjectConfig>;

export const SpecialistConfig = z.strictObject({
  description: z.string().describe("What to consult it about."),
  instructions: z.string().describe("Its instructions, as Markdown."),
  agent: Name.optional().describe("Replaces the fleet's agent."),
});

export const Config = z.strictObject({
  agent: Name.default("claude").describe("The agent for every role: claude, codex, gemini, opencode, or a key of agents."),
  agents: section(z.record(Name, AgentConfig)).describe("Agents that speak ACP, by name."),
  council: list(SlackUser).default([]).describe("Slack user ids of those who may decide."),
  decisions: choice(["anywhere", "slack"]).default("anywhere").describe("slack: the home's token cannot decide."),
  pollSeconds: Positive.default(30).describe("How often pull requests are checked."),
  maxAgents: Count.default(16).describe("Agents that each service runs at once on a host; the rest queue."),
  idleSeconds: Positive.default(300).describe("How long a waiting agent keeps its process."),
  hungSeconds: Positive.default(600).describe("Silence, with no tool running, after which an agent is restarted."),
  commandMinutes: Positive.default(60).describe("How long setup or verify may run."),
  arbitrationMinutes: Positive.default(15).describe("How long a party may stay silent in an arbitration."),
  archiveAfterHours: Positive.default(24).describe("Quiet time after the last pull request ends, before archiving."),
  budget: section(
    z.strictObject({
      usd: Positive.default(50).describe("Spend per mission before it pauses."),
      turns: Count.default(100).describe("Agent turns since a person last acted before it pauses."),
    }),
  ),
  sandbox: Switch.default(true).describe("off runs agents without containment."),
  readPaths: list(z.string()).default([]).describe("Further paths that sandboxes can read."),
  passEnv: list(z.string()).default([]).describe("Further environment variables that agents and commands get."),
  allowCommands: list(z.string()).default([]).describe("With sandbox off: command prefixes that need no permission."),
  slack: section(
    z.strictObject({
      apiUrl: z.url().default("https://slack.com/api/").describe("Slack's Web API."),
      port: Port.default(3000).describe("Where /slack/events listens in HTTP mode."),
      allowGuests: Switch.default(false).describe("Let guests and Slack Connect outsiders start and steer work."),
      reminderMinutes: Positive.default(240).describe("When the one reminder of an open request is sent."),
    }),
  ),
  github: section(
    z.strictObject({
      apiUrl: z.url().default("https://api.github.com").describe("https://HOST/api/v3 for GitHub Enterprise Server."),
      label: z.string().default("fleet").describe("The issue label that starts a mission."),
      bots: list(z.string()).default([]).describe("Bots whose reviews reach the Captain."),
    }),
  ),
  gateway: section(z.strictObject({ port: Port.default(0).describe("The gateway's loopback port; 0 takes a free one.") })),
  specialists: section(z.record(Name, SpecialistConfig)).describe("Read-only agents to consult, by name."),
  projects: section(z.record(Name, ProjectConfig)).describe("Repositories, by name."),
});
export type Config = z.infer<typeof Config>;

export const BUILT_IN_AGENTS = ["claude", "codex", "gemini", "opencode"] as const;

export const agentNames = ({ agents }: Config): string[] => [...new Set([...BUILT_IN_AGENTS, ...Object.keys(agents)])];

/** The project with this name or alias, in any letter case. */
export function findProject(config: Config, written: string): string | undefined {
  const projects = Object.entries(config.projects);
  const name = written.trim();
  return (projects.find(([key]) => sameName(key, name)) ??
    projects.find(([, project]) => project.aliases.some((alias) => sameName(alias, name))))?.[0];
}

export function unknownProject(config: Config, written: string): { refused: string; message: string } {
  const known = Object.keys(config.projects);
  const hint = known.length ? `The projects are: ${known.join(", ")}.` : "There are no projects yet.";
  return { refused: "unknown-project", message: `There is no project "${written}". ${hint} Add one with \`fleet project add SOURCE\`.` };
}

/** Slack user ids of a project's Council, or of the fleet's. */
export const councilOf = (config: Config, project?: string): string[] =>
  (project === undefined ? undefined : config.projects[project]?.council) ?? config.council;

export function isCouncil(config: Config, person: Person, project?: string): boolean {
  if (person.surface === "slack") return councilOf(config, project).includes(person.id);
  return (person.surface === "cli" || person.surface === "console") && config.decisions === "anywhere";
}
