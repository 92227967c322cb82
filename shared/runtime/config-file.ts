import { readFileSync, statSync } from "node:fs";
import { type Document, isMap, isScalar, LineCounter, type Node, parseDocument } from "yaml";
import { agentNames, BUILT_IN_AGENTS, Config, ProjectConfig } from "../protocol/config.ts";
import { sameName } from "../protocol/names.ts";

export class ConfigError extends Error {}

type Path = readonly PropertyKey[];

/** The offset of the deepest key on this path that the file has. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key)) : undefined;
    if (!pair) break;
    offset = (pair.key as Node).range?.[0] ?? offset;
    node = pair.value;
  }
  return offset;
}

/** A key with nothing after it has its default. An empty `council` still replaces the fleet's. */
function withoutEmpty(key: unknown, value: unknown): unknown {
  return value === null && String(key) in { ...Config.shape, ...ProjectConfig.shape } && key !== "council" ? undefined : value;
}

/** Also gives each use of an agent the letter case of its definition. */
function crossCheck(config: Config): [Path, string] | undefined {
  const builtIn: readonly string[] = BUILT_IN_AGENTS;
  const agents = agentNames(config);
  const users: [Path, { agent?: string }][] = [
    [[], config],
    ...(["projects", "specialists"] as const).flatMap((section) =>
      Object.entries<{ agent?: string }>(config[section]).map(([name, user]): [Path, { agent?: string }] => [[section, name], user]),
    ),
  ];
  for (const [path, user] of users) {
    const { agent } = user;
    if (agent === undefined) continue;
    user.agent = agents.includes(agent) ? agent : agents.find((each) => sameName(each, agent));
    if (!user.agent) return [[...path, "agent"], `there is no agent "${agent}"; choose from ${agents.join(", ")}`];
  }
  for (const [name, { command }] of Object.entries(config.agents)) {
    if (!command && !builtIn.includes(name)) return [["agents", name], "an agent needs a command"];
  }
  const names = Object.keys(config.projects);
  const twin = names.find((name, index) => names.findIndex((other) => sameName(other, name)) < index);
  return twin ? [["projects", twin], "differs from another project only in letter case"] : undefined;
}

/** Parses the text of fleet.yaml. A mistake is reported with its line and key. */
export function parseConfig(text: string, file = "fleet.yaml"): Config {
  const lineCounter = new LineCounter();
  // Text pasted from a page or a chat has no-break spaces where YAML and the shell need plain ones.
  const document = parseDocument(text.replaceAll("\u00a0", " "), { lineCounter, prettyErrors: false });
  const mistake = (offset: number, message: string): ConfigError =>
    new ConfigError(`${file}, line ${lineCounter.linePos(offset).line}: ${message}. Mend the file and try again.`);
  const mistakeAt = (path: Path, message: string): ConfigError =>
    mistake(offsetOf(document, path), `${path.join(".") || "the file"}: ${message}`);

  const [syntax] = document.errors;
  if (syntax) throw mistake(syntax.pos[0], syntax.message);
  const parsed = Config.safeParse(document.toJS({ reviver: withoutEmpty }) ?? {});
  if (!parsed.success) {
    const issue = parsed.error.issues.find(({ code }) => code === "unrecognized_keys") ?? parsed.error.issues[0]!;
    if (issue.code === "unrecognized_keys") throw mistakeAt([...issue.path, issue.keys[0]!], "unknown key");
    throw mistakeAt(issue.path, issue.code === "invalid_key" ? issue.issues[0]!.message : issue.message);
  }
  const wrong = crossCheck(parsed.data);
  if (wrong) throw mistakeAt(...wrong);
  return parsed.data;
}

/** A home without the file has the defaults. */
export function readConfig(file: string): Config {
  const exists = statSync(file, { throwIfNoEntry: false });
  return parseConfig(exists ? new TextDecoder().decode(readFileSync(file)) : "", file);
}

/** Gives the file's current content on each call. While an edit is wrong, the last good content stays in force. */
export function followConfig(file: string, onMistake: (error: unknown) => void): () => Config {
  const stamp = (): string => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return `${stats?.ino}:${stats?.mtimeMs}:${stats?.size}`;
  };
  let seen = stamp();
  let config = readConfig(file);
  return () => {
    const now = stamp();
    if (now === seen) return config;
    seen = now;
    try {
      config = readConfig(file);
    } catch (error) {
      onMistake(error);
    }
    return config;
  };
}
