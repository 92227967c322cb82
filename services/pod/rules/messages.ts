import { shortCommit } from "../../../shared/protocol/names.ts";

const OUTPUT_SHOWN = 3000;

/** A code block that nothing in the text can end. */
function fenced(text: string): string {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}\n${text}\n${fence}`;
}

const ending = (output: string): string => fenced(output.trim().slice(-OUTPUT_SHOWN));

export const gapNote = (gaps: string): string => (gaps ? `Some submodules or LFS files could not be checked out:\n${ending(gaps)}` : "");

export const setupFailure = (project: string, command: string, { code, output }: { code: number; output: string }, gaps: string): string =>
  [
    `The setup command of ${project} failed with exit code ${code}:`,
    fenced(command),
    output.trim() ? `Its output ended with:\n${ending(output)}` : "It printed nothing.",
    gapNote(gaps),
    `Mend projects.${project}.setup in fleet.yaml, or what it needs: it runs in the sandbox, which readPaths and passEnv open up.`,
  ]
    .filter(Boolean)
    .join("\n");

export interface Whereabouts {
  name: string;
  project: string;
  directory: string;
  branch: string;
  start: string;
  ports: { first: number; last: number };
  setup?: string;
  verify?: string;
  copied: string[];
  gaps: string;
}

/** What a Pod needs to know about its own checkout. */
export const whereabouts = ({ name, project, directory, branch, start, ports, setup, verify, copied, gaps }: Whereabouts): string =>
  [
    "## Where you are\n",
    `- You are the Pod "${name}" of the project ${project}.`,
    `- Your checkout is ${directory}, on the branch ${branch}, which began at ${shortCommit(start)}.`,
    `- Your ports are ${ports.first} to ${ports.last}. PORT is the first of them.`,
    copied.length > 0 && `- Copied in for local use, and never to be committed or quoted: ${copied.slice(0, 20).join(", ")}.`,
    setup && `- This has already run here:\n${fenced(setup)}`,
    verify && `- Your work is merged only if this passes:\n${fenced(verify)}`,
    gaps && `- ${gapNote(gaps)}`,
  ]
    .filter(Boolean)
    .join("\n");

export interface SiblingCopy {
  project: string;
  commit: string;
  /** Null when this host could not make the copy. */
  directory: string | null;
}

export const siblingNote = (siblings: SiblingCopy[]): string =>
  siblings.length === 0
    ? ""
    : [
        "## What other projects of this mission have delivered\n",
        ...siblings.map(
          ({ project, commit, directory }) =>
            `- ${project} at ${shortCommit(commit)}: ${directory ? `read it in ${directory}` : "not available on this host"}`,
        ),
      ].join("\n");

export const recapNote = (recap: string): string =>
  recap.trim() &&
  "## What you were told earlier\n\nYour earlier conversation is lost, but its work is in your checkout. " +
    `Look at \`git status\` and \`git log\` before you go on.\n\n${recap}\n\n## What is new`;

export const paragraphs = (...parts: string[]): string => parts.filter(Boolean).join("\n\n");
