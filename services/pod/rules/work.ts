import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";

/** The state of a checkout. */
export interface Survey {
  head: string;
  /** Whether HEAD is on the Pod's branch. */
  attached: boolean;
  /** A rebase, merge, cherry-pick or revert that is in progress. */
  unfinished?: string;
  /** Every file that is not ignored. */
  tree: string;
  /** The index, unless it has conflicts. */
  staged?: string;
  submodules: string[];
  dirtySubmodules: string[];
  aheadSubmodules: string[];
  /** Only a strict survey looks for these. */
  stashes: string[];
}

/** A strict survey, with what was found out about it from outside. */
export interface Findings extends Survey {
  uncommitted: string[];
  changedCopies: string[];
  /** Whether HEAD has commits that no branch has. */
  stranded: boolean;
}

const NAMED = 20;

const listed = (paths: string[]): string =>
  paths.slice(0, NAMED).join(", ") + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "");

/** Why the checkout cannot be reported as it is. */
export function reportRefusal({ unfinished, attached }: Survey, uncommitted: string[], branch: string): Refusal | undefined {
  const problems = [
    unfinished &&
      `A ${unfinished} is in progress. Finish it with \`git ${unfinished} --continue\`, or undo it with \`git ${unfinished} --abort\`.`,
    !unfinished && !attached && `HEAD is not on your branch. To move the branch to where you are, run \`git switch -C ${branch}\`.`,
    uncommitted.length > 0 && `These files are not committed: ${listed(uncommitted)}. Commit them, or remove what you do not want.`,
  ].filter(Boolean);
  return problems.length > 0 ? refuse("uncommitted-changes", `${problems.join(" ")} Then report again.`) : undefined;
}

export const copiesRefusal = (paths: string[]): Refusal =>
  refuse(
    "copied-file-committed",
    `Your commits contain ${listed(paths)}, which Fleet copied into the checkout and which must stay out of the repository. ` +
      "Deleting it in a new commit is not enough: rewrite the commits that have it (`git rm --cached`, then amend), and report again.",
  );

/** What would be lost with the checkout. Empty when nothing would. */
export const workIn = (found: Findings): string =>
  [
    found.uncommitted.length > 0 && `uncommitted changes to ${listed(found.uncommitted)}`,
    found.changedCopies.length > 0 && `changes to the copied ${listed(found.changedCopies)}`,
    found.stranded && "commits that are on no branch",
    found.unfinished && `an unfinished ${found.unfinished}`,
    found.stashes.length > 0 && `${found.stashes.length === 1 ? "a stash" : `${found.stashes.length} stashes`}`,
    found.aheadSubmodules.length > 0 && `unpushed commits in the submodule ${listed(found.aheadSubmodules)}`,
  ]
    .filter(Boolean)
    .join("; ");

export const unsavable = (repositories: string[]): string =>
  `A ref cannot hold work in another repository (${listed(repositories)}). Push or copy that work, delete the folder, and run \`fleet gc\` again.`;
