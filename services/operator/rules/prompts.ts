import type { Config } from "../../../shared/protocol/config.ts";
import { addressOf, type Entry } from "../../../shared/protocol/entry.ts";
import { excerpt, quote } from "../../../shared/protocol/quoting.ts";
import type { Sortie } from "../../../shared/protocol/sortie.ts";

const RECENT = 20;
const ENTRY_LENGTH = 4000;

const labelled = ({ author, project, label, text }: Entry, length = ENTRY_LENGTH): string =>
  `${addressOf({ ...author, project })}${label ? ` (${label})` : ""}${author.role === "council" ? "" : ", as information"}:\n${quote(excerpt(text, length))}`;

/** The start of a mission says what it is for, and its end where it stands. */
function conversation(entries: Entry[]): string {
  const told = entries.filter(({ kind }) => kind !== "progress");
  return (told.length > RECENT ? [...told.slice(0, 3), ...told.slice(3 - RECENT)] : told).map((entry) => labelled(entry)).join("\n\n");
}

export function routingPrompt(instructions: string, { projects }: Config, entries: Entry[]): string {
  const lines = Object.entries(projects).map(
    ([name, { aliases, description }]) =>
      `- ${name}${aliases.length > 0 ? ` (also: ${aliases.join(", ")})` : ""}: ${description ?? "no description"}`,
  );
  return [instructions, "## The projects", lines.join("\n"), "## The request", conversation(entries)].join("\n\n");
}

export const whichProject = ({ projects }: Config, problem?: string): string =>
  `Which project is this for? Reply with one of: ${Object.keys(projects).join(", ")}.${problem ? `\n\nThe Operator agent could not choose: ${problem}` : ""}`;

/** What a specialist has in front of it: a sortie's integration worktree, a default checkout, or nothing. */
export type Reading = { project: string; sortie?: Sortie } | undefined;

function describeReading(reading: Reading, { author }: Entry): string {
  if (!reading) return 'You have no repository. If the question needs one, tell the asker to name it, as in "in PROJECT: …".';
  const round = reading.sortie?.rounds.find(({ number }) => number === reading.sortie?.active);
  if (!round) return `You are in a checkout of ${reading.project}, on its base branch.`;
  const pod = author.role === "pod" ? round.pods.find(({ name }) => name === author.name) : undefined;
  return [
    `You are in a checkout of ${reading.project}, on ${round.branch}: round ${round.number} of this mission.`,
    ...(round.base ? [`\`git diff ${round.base} HEAD\` shows what the round has merged so far.`] : []),
    ...(pod ? [`The asker's own commits may not be merged yet: \`git diff ${pod.start} ${pod.branch}\` shows them.`] : []),
  ].join(" ");
}

export const consultationPrompt = (instructions: string[], reading: Reading, earlier: Entry[], question: Entry): string =>
  [
    ...instructions,
    "## The code",
    describeReading(reading, question),
    ...(earlier.length > 0 ? ["## The mission so far", conversation(earlier)] : []),
    "## The question",
    labelled(question, Infinity),
  ].join("\n\n");
