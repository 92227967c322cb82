import { commitTree, type Conflict, isConflict, mergeBase, mergeTrees, replay, treeOf } from "../../../../shared/git/history.ts";
import type { Git } from "../../../../shared/git/run.ts";
import type { Landing } from "../forge.ts";

/** The commit that the target moves to when `head` lands on it. Every method ends in the same tree. */
export async function resultOf(git: Git, target: string, { head, method, title }: Landing): Promise<string | Conflict> {
  const tree = await mergeTrees(git, target, head);
  if (isConflict(tree)) return tree;
  if (method !== "rebase") return commitTree(git, tree, method === "merge" ? [target, head] : [target], `${title}\n`);

  const picked = await pickEach(git, target, head);
  if (!isConflict(picked) && (await treeOf(git, picked)) === tree) return picked;
  // A merge on the branch settled a conflict. Dropping it would lose that, so each merge becomes a commit of its own.
  const flattened = await replay(git, await mergeBase(git, target, head), head, target, { linear: true });
  return isConflict(flattened) ? commitTree(git, tree, [target], `${title}\n`) : flattened;
}

/** As `git rebase` does: every commit but the merges, one after another. */
async function pickEach(git: Git, target: string, head: string): Promise<string | Conflict> {
  let tip = target;
  for (const commit of await git.lines(["rev-list", "--reverse", "--topo-order", "--no-merges", "--min-parents=1", head, `^${target}`])) {
    const copy = await replay(git, `${commit}^`, commit, tip);
    if (isConflict(copy)) return copy;
    tip = copy;
  }
  return tip;
}
