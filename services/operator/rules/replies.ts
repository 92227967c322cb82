import type { Config } from "../../../shared/protocol/config.ts";
import type { InboxItem } from "../../../shared/protocol/request.ts";
import type { MissionStatus, SortieStatus } from "../../../shared/protocol/status.ts";

const SHOWN = 20;

export const HELP = `Ask for work in your own words, starting with the project: \`in api: add a health endpoint\`. A GitHub issue's URL is enough.
A later message in the same thread is a follow-up. Start with a specialist's name to consult it: \`security: is this safe?\`

- \`status [MISSION]\`: this mission, or all that are running
- \`inbox\`: what waits on you
- \`projects\`: the projects and specialists
- \`stop [MISSION] [pod NAME]\`: interrupt the agents; a follow-up resumes them
- \`archive [MISSION] [PROJECT]\`: end the work and reclaim its checkouts
- \`join [MISSION]\`, \`leave [MISSION] [PROJECT]\`: change the members`;

/** Someone else's words, kept from being read as Markdown. */
const plain = (text: string): string => text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>~]/g, "\\$&");

const listOf = (lines: string[], none: string): string =>
  lines.length === 0
    ? none
    : [...lines.slice(0, SHOWN), ...(lines.length > SHOWN ? [`- and ${lines.length - SHOWN} more`] : [])].join("\n");

function sortieLines({ project, state, captain, rounds, problems }: SortieStatus): string[] {
  const roundLines = rounds.map(({ number, state, pullRequest, pods, after }) => {
    const live = pods.filter((pod) => pod.state !== "archived").map((pod) => `${plain(pod.name)} (${pod.state})`);
    const facts = [
      `round ${number}: ${state}`,
      ...(pullRequest ? [`pull request #${pullRequest.number} is ${pullRequest.state}: ${pullRequest.url}`] : []),
      ...(after.length > 0 ? [`lands after ${after.join(", ")}`] : []),
      ...(live.length > 0 ? [`Pods: ${live.join(", ")}`] : []),
    ];
    return `  - ${facts.join(" · ")}`;
  });
  return [
    `- **${project}**: ${state === "active" ? `Captain ${captain}` : state}`,
    ...roundLines,
    ...problems.map((each) => `  - ${plain(each)}`),
  ];
}

const summary = ({ id, title, state }: MissionStatus): string => `\`${id}\` ${plain(title)}: **${state}**`;

const requestLine = ({ id, kind, project, parties, title }: InboxItem): string =>
  `- \`${id}\` ${kind} request for ${(parties ?? [project]).join(", ")}: ${plain(title)}`;

export function describeMission(status: MissionStatus, open: InboxItem[]): string {
  const { turns, usd } = status.usage;
  const paragraphs = [
    `${summary(status)} (${turns} turns, $${usd.toFixed(2)})`,
    status.sorties.flatMap(sortieLines).join("\n") || "No project is at work on it.",
    ...(open.length > 0 ? [`Waiting for the Council:\n${open.map(requestLine).join("\n")}`] : []),
  ];
  return paragraphs.join("\n\n");
}

export const describeFleet = (running: MissionStatus[]): string =>
  listOf(
    running.map((status) => `- ${summary(status)} (${status.sorties.map(({ project }) => project).join(", ")})`),
    "No mission is running.",
  );

export const describeInbox = (items: InboxItem[]): string =>
  listOf(
    items.map((item) => `${requestLine(item)} (mission \`${item.mission}\`)`),
    "Nothing waits on you.",
  );

export function describeProjects({ projects, specialists }: Config): string {
  const line = ([name, { description }]: [string, { description?: string }]): string =>
    `- **${name}**${description ? `: ${plain(description)}` : ""}`;
  const consultants = Object.entries(specialists).map(line).join("\n");
  const list = Object.entries(projects).map(line).join("\n") || "There are no projects yet. Add one with `fleet project add SOURCE`.";
  return consultants ? `${list}\n\nSpecialists:\n${consultants}` : list;
}
