import { type Config, findProject } from "../../../shared/protocol/config.ts";
import { unquoted, withoutMention } from "./wording.ts";

export interface Command {
  verb: "status" | "inbox" | "projects" | "help" | "stop" | "archive" | "join" | "leave";
  /** A mission's id, or the start of one. */
  mission?: string;
  project?: string;
  pod?: string;
}

const MISSION = /^m[0-9a-f]{3,10}$/;
const IT = String.raw`(it|this|that|things|(this|the) (mission|work|one))`;

const PHRASES: [Command["verb"], RegExp][] = [
  [
    "status",
    new RegExp(
      String.raw`^((what is|whats|show( me)?|give me) )?(the |a )?(current )?(status|progress)( update| report)?(?: (of|for|on))?`,
    ),
  ],
  ["status", new RegExp(String.raw`^(how is|hows|how are) ${IT} (going|coming along)`)],
  [
    "status",
    new RegExp(
      String.raw`^(any (updates?|news|progress)|where are we|are (we|you) done( yet)?|is ${IT} (done|ready)( yet)?)(?: (on|with))?`,
    ),
  ],
  ["status", /^((what is|whats) (going on|happening|running)|what are you working on|missions)/],
  ["inbox", /^((show )?(my )?inbox|(what is|whats) waiting( (on|for) me)?)/],
  ["projects", /^((list|show) )?projects/],
  ["help", /^(help|what can you do)/],
  ...(["stop", "archive", "join", "leave"] as const).map((verb): [Command["verb"], RegExp] => [verb, new RegExp(`^${verb}`)]),
];

function withArguments(config: Config, verb: Command["verb"], rest: string): Command | undefined {
  const command: Command = { verb };
  const words = rest
    .replace(new RegExp(String.raw`^ (${IT}|now)(?= |$)`), "")
    .split(" ")
    .filter(Boolean);
  if (words[0] === "mission") words.shift();
  if (MISSION.test(words[0] ?? "") && !["inbox", "projects", "help"].includes(verb)) command.mission = words.shift();
  if (words.length === 0) return command;
  const flag = words.length === 2 ? words.shift()!.replace(/^(--|[—–])/, "") : undefined;
  if (words.length !== 1) return undefined;
  if (verb === "stop") return flag === "pod" ? { ...command, pod: words[0] } : undefined;
  if (!["status", "archive", "leave"].includes(verb)) return undefined;
  if (flag === "project") return { ...command, project: words[0] };
  const project = flag === undefined ? findProject(config, words[0]!) : undefined;
  return project === undefined ? undefined : { ...command, project };
}

/** A text is a command only if all of it is: "stop the flaky test from retrying" is work, and so is "leave it". */
export function parseCommand(config: Config, written: string): Command | undefined {
  if (written.length > 200 || /\bleave (it|this|that|things)\W*$/i.test(written)) return undefined;
  const text = unquoted(withoutMention(written))
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/^\/?(fleet )?(please )?|(,? please)?[ .?!？]*$/g, "");
  for (const [verb, phrase] of PHRASES) {
    const rest = phrase.test(text) ? text.replace(phrase, "") : undefined;
    const command = rest !== undefined && /^( |$)/.test(rest) ? withArguments(config, verb, rest) : undefined;
    if (command) return command;
  }
  return undefined;
}
