import { diffstat, fileAt, isAncestor, subjectsBetween } from "../../../shared/git/history.ts";
import type { Git } from "../../../shared/git/run.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import { shortCommit } from "../../../shared/protocol/names.ts";
import type { Sortie } from "../../../shared/protocol/sortie.ts";

const TEMPLATE = /^(\.github\/|docs\/)?pull_request_template(\.md|\.txt)?$/i;
const MAX_SUBJECTS = 30;

/** Keeps a name from mentioning anyone or becoming markup. */
const literal = (text: string): string => `\`${text.replace(/[`\r\n]/g, " ")}\``;

export async function templateOf(git: Git, commit: string): Promise<string | null> {
  const paths = await git.lines(["ls-tree", "--name-only", commit, "--", ".", ".github/", "docs/"]);
  const path = paths.find((each) => TEMPLATE.test(each));
  return path ? fileAt(git, commit, path) : null;
}

const headingsOf = (markdown: string): string[] =>
  [...markdown.matchAll(/^#{1,6}\s+(.+?)[\s#:]*$/gm)].map(([, heading]) => heading!.toLowerCase());

/** The template's sections that a body leaves out, for people to fill in. */
function missingSections(body: string, template: string): string {
  const present = headingsOf(body);
  const sections = template
    .replace(/^\uFEFF/, "")
    .replaceAll("\r\n", "\n")
    .split(/^(?=#{1,6}\s)/m);
  return sections
    .filter((section) => headingsOf(section).some((heading) => !present.includes(heading)))
    .join("")
    .trim();
}

export function describePull(body: string, template: string | null, mission: Mission, sortie: Sortie): string {
  const asker = mission.askedBy.label ?? mission.askedBy.name;
  const via = sortie.askedBy === asker ? "" : `, through ${literal(sortie.askedBy)}`;
  const issue = mission.issue ? ` for ${mission.issue.url}` : "";
  return [
    body.trim(),
    template && missingSections(body, template),
    `---\nAsked by ${literal(asker)}${via}${issue}. Fleet mission ${mission.id}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export async function changesBetween(git: Git, from: string, to: string): Promise<string> {
  const subjects = (await isAncestor(git, from, to)) ? await subjectsBetween(git, from, to) : ["The branch was restacked or rewritten."];
  const stat = await diffstat(git, from, to);
  const list = subjects.slice(-MAX_SUBJECTS).map((subject) => `- ${subject}`);
  return [`${shortCommit(from)} to ${shortCommit(to)}:`, ...list, stat ? `\n\`\`\`\n${stat}\n\`\`\`` : "No file changed."].join("\n");
}
