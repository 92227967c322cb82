import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { basename, dirname, join, resolve } from "node:path";
import { parse, quote } from "shell-quote";
import { z } from "zod";
import type { Workplace } from "./conversation.ts";
import { real, within } from "./sandbox/paths.ts";

const SEPARATORS = ["&&", "||", ";", "|"];

/** How Claude, Codex and Gemini say that a call goes to Fleet's own MCP server. */
const FleetTool = z.union([
  z.object({ name: z.string().startsWith("mcp__fleet__") }),
  z.object({ title: z.string().regex(/^mcp__fleet__\w+$/) }),
  z.object({ rawInput: z.object({ server: z.literal("fleet") }), _meta: z.object({ is_mcp_tool_call: z.literal(true) }) }),
  z.object({ _meta: z.object({ "gemini-cli": z.object({ mcp: z.object({ server_name: z.literal("fleet") }) }) }) }),
]);

/** The words of each command in a line, or undefined when the line does more than run commands one after another. */
function commandsIn(line: string): string[][] | undefined {
  // Substitutions, escapes, comments and line breaks are where a parser and the shell could disagree.
  if (/[$`\\#\n\r]/.test(line)) return undefined;
  const commands: string[][] = [[]];
  for (const token of parse(line.replace(/ 2>&1(?= |$)/g, ""))) {
    if (typeof token === "string") commands.at(-1)!.push(token);
    else if ("pattern" in token) commands.at(-1)!.push(token.pattern);
    else if ("op" in token && SEPARATORS.includes(token.op)) commands.push([]);
    else return undefined;
  }
  return commands;
}

/** Whether every command in the line starts with the words of a rule. */
export function isAllowedCommand(line: string, rules: string[]): boolean {
  const prefixes = rules.flatMap((rule) => commandsIn(rule.trim()) ?? []).filter((words) => words.length > 0);
  const allowed = (words: string[]): boolean => prefixes.some((prefix) => prefix.every((word, index) => words[index] === word));
  return commandsIn(line.trim())?.every(allowed) ?? false;
}

/** The shell line that a call would run. Its title counts only when it has no input, as with Gemini. */
export function commandOf({ rawInput, kind, title }: ToolCallUpdate): string | undefined {
  if (rawInput == null) return kind === "execute" ? (title ?? undefined) : undefined;
  const command = (rawInput as { command?: unknown } | null | undefined)?.command;
  if (!Array.isArray(command)) return typeof command === "string" ? command : undefined;
  const words = command.map(String);
  return words.length === 3 && /^(\/usr)?(\/bin\/)?(ba|z)?sh$/.test(words[0]!) && /^-l?c$/.test(words[1]!) ? words[2] : quote(words);
}

const withoutLinks = (path: string): string => real(path) ?? join(withoutLinks(dirname(path)), basename(path));

/** With the sandbox off: Fleet's own tools, files of the agent's own checkout, and allowed commands need nobody. */
export function needsNoPermission(call: ToolCallUpdate, workplace: Workplace, rules: string[]): boolean {
  const command = commandOf(call);
  if (command !== undefined) return isAllowedCommand(command, rules);
  if (FleetTool.safeParse(call).success) return true;

  const checkout = withoutLinks(workplace.directory);
  const paths = (call.locations ?? []).map(({ path }) => withoutLinks(resolve(checkout, path)));
  const kinds = workplace.ownRefs ? ["read", "search", "edit", "delete", "move"] : ["read", "search"];
  return (
    kinds.includes(call.kind ?? "") &&
    paths.length > 0 &&
    paths.every((path) => within(path, checkout) && !within(path, join(checkout, ".git")))
  );
}
