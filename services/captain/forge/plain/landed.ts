import { applyChanges, changedFiles, isAncestor, mergeBase, treeOf } from "../../../../shared/git/history.ts";
import type { Git } from "../../../../shared/git/run.ts";

/**
 * Whether the work from `base` to `head` has reached `target`. A squash or a rebase leaves no ancestry and later commits may
 * change the same lines, so it looks for any commit of the target to which that work would add nothing.
 */
export async function hasLanded(git: Git, base: string, head: string, target: string): Promise<boolean> {
  const fork = await mergeBase(git, head, target);
  if (fork === head) return !(await isAncestor(git, head, base));
  if (fork === target) return false;

  // `git merge --squash` lists its commits in the message, the only trace of a squash whose conflicts were settled by hand.
  if (await git.text(["rev-list", "-1", `--grep=^commit ${head}$`, target, `^${fork}`])) return true;

  const files = await changedFiles(git, fork, head);
  if (files.length === 0) return false;
  const input = [target, `^${fork}`, "--", ...files.filter((file) => !file.includes("\n")), ""].join("\n");
  for (const commit of await git.lines(["rev-list", "--first-parent", "--stdin"], { input, env: { GIT_LITERAL_PATHSPECS: "1" } })) {
    if ((await applyChanges(git, fork, head, commit)) === (await treeOf(git, commit))) return true;
  }
  return false;
}
