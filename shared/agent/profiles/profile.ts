import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import which from "which";
import type { Config } from "../../protocol/config.ts";
import type { Home } from "../../runtime/home.ts";
import { pick, type Variables } from "../sandbox/environment.ts";
import { userHomeOf } from "../sandbox/launcher.ts";
import { BUILT_IN, type BuiltIn } from "./built-in.ts";
import { programOf } from "./install.ts";
import type { LoginFile } from "./login.ts";

const SCRIPT = /\.([cm]?[jt]s|py|sh|rb|jar)$/;

/** How to start one agent on this machine. */
export interface Profile {
  name: string;
  argv: string[];
  env: Variables;
  /** The program and scripts on its command line. */
  programs: string[];
  /** Other paths in its arguments and variables. */
  named?: string[];
  unread?: string[];
  howToLogIn: string;
  login?: LoginFile;
  files?: Record<string, string>;
  sessionMeta?: Record<string, unknown>;
  builtIn?: BuiltIn;
}

export interface Machine {
  home: Home;
  config: Config;
  env: NodeJS.ProcessEnv;
}

/** Throws, with the next step, when the agent is unknown, missing or not logged in. */
export function profileOf(name: string, machine: Machine, ownsCheckout = false): Profile {
  const { home, config, env } = machine;
  const own = Object.hasOwn(config.agents, name) ? config.agents[name] : undefined;
  if (own?.command) return ownProfile(name, { ...own, command: own.command }, machine);
  if (!Object.hasOwn(BUILT_IN, name)) {
    const known = new Set([...Object.keys(BUILT_IN), ...Object.keys(config.agents)]);
    throw new Error(`There is no agent "${name}". Choose from ${[...known].join(", ")}, or add it under \`agents\` in fleet.yaml.`);
  }

  const builtIn = BUILT_IN[name as keyof typeof BUILT_IN];
  const given = { ...pick(env, (variable) => builtIn.variables.test(variable) || config.passEnv.includes(variable)), ...own?.env };
  const moved = builtIn.moved && env[builtIn.moved[0]];
  const source = moved ? join(moved, builtIn.moved![1]) : join(userHomeOf(env), builtIn.login);
  if (!existsSync(source) && !Object.keys(given).some((variable) => builtIn.keys.test(variable))) {
    throw new Error(`The agent ${name} is not logged in. ${builtIn.howToLogIn}`);
  }
  const circumstances = { sandbox: config.sandbox, ownsCheckout, env: given };
  const program = programOf(home, builtIn);
  const start = program.endsWith(".js") ? [process.execPath, program] : [program];
  return {
    name,
    argv: [...start, ...builtIn.args, ...(own?.args ?? [])],
    env: { ...builtIn.env(circumstances), ...given },
    programs: start,
    named: Object.values(given).filter((value) => isAbsolute(value)),
    unread: ownsCheckout ? [] : builtIn.checkoutSettings,
    howToLogIn: builtIn.howToLogIn,
    login: { source, path: builtIn.login },
    files: builtIn.files?.(circumstances),
    sessionMeta: builtIn.sessionMeta?.(circumstances),
    builtIn,
  };
}

function ownProfile(name: string, own: { command: string; args: string[]; env: Variables }, { home, env }: Machine): Profile {
  const locate = (path: string): string => home.sourcePath(path.replace(/^~(?=\/)/, userHomeOf(env)));
  const written = own.command.includes("/") ? locate(own.command) : own.command;
  const command = which.sync(written, { path: own.env.PATH ?? env.PATH, nothrow: true });
  if (!command) {
    const cause = isAbsolute(written) && existsSync(written) ? "is not executable" : "was not found";
    const hint = /\s/.test(own.command) ? " Arguments belong in `args`." : "";
    throw new Error(
      `The command of the agent ${name}, ${own.command}, ${cause}. Install it, or mend agents.${name}.command in fleet.yaml.${hint}`,
    );
  }
  // The agent starts in a checkout, where a path written relative to fleet.yaml would mean something else.
  const args = own.args.map((arg) => ((/^(~|\.\.?)\/./.test(arg) || SCRIPT.test(arg)) && existsSync(locate(arg)) ? locate(arg) : arg));
  const values = args.map((arg) => arg.replace(/^(--[\w-]+=)?(file:\/\/)?/, ""));
  return {
    name,
    argv: [command, ...args],
    env: own.env,
    programs: [command, ...values.filter((value, index) => isAbsolute(value) && (index === 0 || SCRIPT.test(value)))],
    named: [...values, ...Object.values(own.env)].filter((value) => isAbsolute(value)),
    howToLogIn: `Give it its key in agents.${name}.env or passEnv, or its login file in readPaths, in fleet.yaml.`,
  };
}
