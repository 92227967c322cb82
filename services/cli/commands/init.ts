import { existsSync } from "node:fs";
import { agentProblem } from "../../../shared/agent/checks.ts";
import { Git } from "../../../shared/git/run.ts";
import { BUILT_IN_AGENTS } from "../../../shared/protocol/config.ts";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { addProject, nameOfSource } from "../../../shared/runtime/add-project.ts";
import { readConfig } from "../../../shared/runtime/config-file.ts";
import { writePrivate } from "../../../shared/runtime/private-files.ts";
import type { Context } from "../context.ts";
import { configSchema } from "../setup/config-schema.ts";
import { suggestCommands } from "../setup/suggestions.ts";
import { prompt } from "../terminal/prompt.ts";
import { workingCopy } from "../working-copy.ts";

const SCHEMA_FILE = "fleet.schema.json";
const NONE = "none";

const MEANINGS = {
  name: "The project's name",
  base: "The branch that work lands on",
  setup: "What prepares each new checkout",
  verify: "What must pass before a merge",
  agent: "The coding agent",
};
type Key = keyof typeof MEANINGS;
type Choices = Partial<Record<Key, string>>;

const firstFile = (agent: string): string => `# yaml-language-server: $schema=./${SCHEMA_FILE}

# ${MEANINGS.agent}: ${BUILT_IN_AGENTS.join(", ")}, or your own under \`agents\`
agent: ${JSON.stringify(agent).replace(/^"([\w-]+)"$/, "$1")}

# Slack user ids of those who may approve. At this machine's command line, you always can
council: []
`;

/** The origin's default branch as this copy last saw it, else a usual name that the origin has, else the current branch. */
async function suggestBase(git: Git): Promise<string | undefined> {
  const target = (ref: string): Promise<string> => git.text(["symbolic-ref", "--quiet", ref], { allow: [1, 128] });
  const usual = await git.lines(["for-each-ref", "--format=%(refname)", "refs/remotes/origin/main", "refs/remotes/origin/master"]);
  const ref = (await target("refs/remotes/origin/HEAD")) || usual[0] || (await target("HEAD"));
  return ref.replace(/^refs\/(heads|remotes\/origin)\//, "") || undefined;
}

export async function init({ home, env, out }: Context, { yes, ...given }: Choices & { yes?: boolean }): Promise<void> {
  const copy = await workingCopy(env);
  if (!copy) throw new Error(`${process.cwd()} is not in a git repository. Run this inside one, or use \`fleet project add SOURCE\`.`);
  const isFirst = !existsSync(home.configFile);
  const machine = { home, env, config: readConfig(home.configFile) };
  const usual = machine.config.agent;
  const chosen: Choices = {
    name: nameOfSource(copy.origin ?? copy.root),
    base: await suggestBase(new Git(copy.root, env)),
    ...suggestCommands(copy.root),
    agent: [usual, ...BUILT_IN_AGENTS].find((name) => !agentProblem(name, machine)) ?? usual,
    ...given,
  };
  for (const key of out.interactive && !yes ? (Object.keys(MEANINGS) as Key[]) : []) {
    const answer = key in given ? "" : await prompt(`${MEANINGS[key]} [${chosen[key] ?? NONE}]: `);
    if (answer === undefined) throw new Error("Nothing was written.");
    if (answer) chosen[key] = answer === NONE ? undefined : answer;
  }

  const agent = chosen.agent ?? usual;
  const keys: Key[] = ["base", "setup", "verify", ...(isFirst || agent === usual ? [] : ["agent" as const])];
  const settings = keys.flatMap((key) => (chosen[key] ? [{ key, value: chosen[key], comment: MEANINGS[key] }] : []));
  const project = await addProject(home, { source: copy.root, name: chosen.name, settings, firstFile: firstFile(agent) }, copy.root, env);
  if (isRefusal(project)) throw new Error(project.message);
  writePrivate(home.path(SCHEMA_FILE), JSON.stringify(configSchema(), null, 2));

  const config = readConfig(home.configFile);
  const { base, setup, verify, agent: own = config.agent } = config.projects[project.name]!;
  const remote = copy.origin?.replace(/(?<=^https?:\/\/)[^/]*@/, "") ?? copy.root;
  const facts = { remote, base, setup, verify, agent: own };
  const problem = agentProblem(own, { home, env, config });
  out.result({ ...project, ...facts, file: home.configFile }, () => {
    out.line(project.added ? `Added ${project.name} to ${home.configFile}` : `${project.name} is already in ${home.configFile}, unchanged`);
    for (const [key, value] of Object.entries(facts)) out.line(`  ${key.padEnd(8)}${value ?? NONE}`);
    out.line('\nNext: `fleet doctor`, `fleet up --detach`, then `fleet ask "…"` in this repository.');
  });
  if (problem) out.warn(problem);
}
