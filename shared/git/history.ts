import { type Git, GitError } from "./run.ts";

/** A merge that cannot be made. */
export interface Conflict {
  conflicts: string[];
}

export const isConflict = (value: unknown): value is Conflict => typeof value === "object" && value !== null && "conflicts" in value;

const DIFF = ["diff", "--no-ext-diff", "--no-textconv", "--no-color"];

export const treeOf = (git: Git, commit: string): Promise<string> => git.text(["rev-parse", `${commit}^{tree}`]);

export const isAncestor = async (git: Git, ancestor: string, commit: string): Promise<boolean> =>
  (await git.exec(["merge-base", "--is-ancestor", ancestor, commit], { allow: [1] })).code === 0;

export const mergeBase = (git: Git, a: string, b: string): Promise<string> => git.text(["merge-base", a, b]);

export const commitTree = (git: Git, tree: string, parents: string[], message: string, env?: Record<string, string>): Promise<string> =>
  git.text(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], { input: message, env });

/** The tree of a merge, made without a checkout. */
export async function mergeTrees(git: Git, ours: string, theirs: string): Promise<string | Conflict> {
  const result = await git.exec(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs], { allow: [1] });
  const [tree, ...files] = result.stdout.split("\0").filter(Boolean);
  // A bad revision also exits with 1, but prints no tree.
  if (!tree) throw new GitError("merge-tree", result);
  return result.code === 0 ? tree : { conflicts: [...new Set(files)] };
}

/** The tree of `onto` with the changes from `from` to `commit` applied. */
export async function applyChanges(git: Git, from: string, commit: string, onto: string): Promise<string | Conflict> {
  // Before git 2.40 a merge base cannot be named, so both sides are given `from` as their only parent.
  const [ours, theirs] = await Promise.all([onto, commit].map((each) => commitTree(git, `${each}^{tree}`, [from], "side")));
  return mergeTrees(git, ours!, theirs!);
}

/**
 * Copies the commits that `head` has beyond `from` onto another commit, keeping authors, messages and merges.
 * With `linear`, it follows first parents, so that each merge becomes one ordinary commit.
 */
export async function replay(git: Git, from: string, head: string, onto: string, { linear = false } = {}): Promise<string | Conflict> {
  const format = "--format=%H%x01%P%x01%an%x01%ae%x01%aI%x01%B";
  const log = await git.text([
    "log",
    "-z",
    "--reverse",
    "--topo-order",
    ...(linear ? ["--first-parent"] : []),
    format,
    head,
    `^${from}`,
    `^${onto}`,
  ]);
  const copies = new Map<string, string>();
  for (const record of log.split("\0").filter(Boolean)) {
    const [commit, parents, name, email, date, ...message] = record.split("\x01") as [string, string, string, string, string, ...string[]];
    const tree = await applyChanges(git, from, commit, onto);
    if (isConflict(tree)) return tree;
    const newParents = new Set(
      parents
        .split(" ")
        .slice(0, linear ? 1 : undefined)
        .map((parent) => copies.get(parent) ?? onto),
    );
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
    copies.set(commit, await commitTree(git, tree, [...newParents], message.join("\x01"), author));
  }
  return copies.get(head) ?? onto;
}

/** Equal for two ranges that add and remove the same lines, wherever those lines are. Empty for no change. */
export async function patchId(git: Git, from: string, to: string): Promise<string> {
  const patch = await git.exec([...DIFF, "--unified=0", "--binary", "--no-renames", from, to]);
  return (await git.text(["patch-id", "--stable"], { input: patch.stdout })).split(" ")[0]!;
}

export const patchOf = (git: Git, from: string, to: string): Promise<string> => git.text([...DIFF, from, to]);

export const diffstat = (git: Git, from: string, to: string): Promise<string> =>
  git.text([...DIFF, "--stat=72", "--stat-count=30", from, to]);

export const changedFiles = async (git: Git, from: string, to: string): Promise<string[]> =>
  (await git.text([...DIFF, "--name-only", "--no-renames", "-z", from, to])).split("\0").filter(Boolean);

/** The subjects of the commits in `to` and not in `from`, oldest first, without merges. */
export const subjectsBetween = (git: Git, from: string, to: string): Promise<string[]> =>
  git.lines(["log", "--reverse", "--no-merges", "--format=%s", to, `^${from}`]);

/** A file's content at a commit, or null. */
export async function fileAt(git: Git, commit: string, path: string): Promise<string | null> {
  const { code, stdout } = await git.exec(["cat-file", "blob", `${commit}:${path}`], { allow: [128] });
  return code === 0 ? stdout : null;
}

/** What some commits add beyond others: the paths that they touch, and their messages and added lines. */
export async function additions(git: Git, commit: string, known: string[]): Promise<{ paths: string[]; text: string }> {
  const log = ["log", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--diff-merges=dense-combined"];
  const range = [commit, ...known.map((each) => `^${each}`)];
  const [names, patches] = await Promise.all([
    git.text([...log, "--format=", "--name-only", "--diff-filter=d", "-z", ...range]),
    git.text([...log, "--format=%B", "--patch", "--text", "--unified=0", "--output-indicator-old=\x01", ...range]),
  ]);
  const added = patches.split("\n").filter((line) => !line.startsWith("\x01") && !line.startsWith("@@"));
  return { paths: names.split("\0").filter(Boolean), text: added.map((line) => line.replace(/^\+/, "")).join("\n") };
}
