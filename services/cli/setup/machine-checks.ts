import { execFileSync } from "node:child_process";
import { agentProblem, sandboxProblem } from "../../../shared/agent/checks.ts";
import type { Machine } from "../../../shared/agent/profiles/profile.ts";
import { Git } from "../../../shared/git/run.ts";
import type { Finding } from "../../../shared/protocol/api.ts";
import type { Config } from "../../../shared/protocol/config.ts";
import { isAtLeast } from "../../../shared/protocol/versions.ts";
import { findProgram, INSTALL_COMMAND, versionIn } from "../supervisor/programs.ts";

/** The first with `merge-tree --write-tree`. */
const LEAST_GIT = "2.38";
const LEAST_SERVERS = { "nats-server": "2.9", "redis-server": "6.0" };

const versioned = (name: string, version: string, least: string): Finding =>
  isAtLeast(version, least)
    ? { name, ok: true, detail: version }
    : { name, ok: false, detail: `This is ${version}, and Fleet needs ${least} or later. Upgrade ${name}.` };

export async function checkGit(env: NodeJS.ProcessEnv): Promise<Finding[]> {
  if (!findProgram("git", env)) return [{ name: "git", ok: false, detail: `It is not installed. Install git ${LEAST_GIT} or later.` }];
  return [versioned("git", versionIn(await new Git("/", env).text(["--version"])), LEAST_GIT)];
}

export const checkServers = (env: NodeJS.ProcessEnv): Finding[] =>
  Object.entries(LEAST_SERVERS).map(([name, least]) => {
    const program = findProgram(name, env);
    if (!program) return { name, ok: false, detail: `It is not installed. Run: ${INSTALL_COMMAND}` };
    return versioned(name, versionIn(execFileSync(program, ["--version"], { encoding: "utf8" })), least);
  });

export async function checkSandbox(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  if (!config.sandbox) return [{ name: "sandbox", ok: true, detail: "off in fleet.yaml: agents run without containment" }];
  const problem = await sandboxProblem(env);
  return [{ name: "sandbox", ok: !problem, detail: problem ?? "bubblewrap works" }];
}

/** Only the agents that something uses. */
export function checkAgents(machine: Machine): Finding[] {
  const { agent, agents, projects, specialists } = machine.config;
  const used = new Set([agent, ...[...Object.values(projects), ...Object.values(specialists)].flatMap((each) => each.agent ?? [])]);
  return [...used].map((name) => {
    const problem = agentProblem(name, machine);
    return {
      name: `agent ${name}`,
      ok: !problem,
      detail: problem ?? (agents[name]?.command ? "its command is there" : "has a login or a key"),
    };
  });
}
