import { changedFiles, treeOf } from "../../../shared/git/history.ts";
import { adminFolder } from "../../../shared/git/worktrees.ts";
import type { Survey } from "../rules/work.ts";
import type { Furnishing } from "../slots.ts";
import type { Site } from "./site.ts";

/**
 * Prints one fact a line, and writes the checkout's files as a tree that can be examined outside the sandbox.
 * The strict way hashes every file in a new repository, where no setting or index flag of the Pod's can hide one.
 */
const SURVEY = String.raw`
common=$1 admin=$2 branch=$3 strict=$4 shared=$5
own() { git --git-dir="$admin" --work-tree=. -c core.fsmonitor=false -c core.hooksPath=/dev/null "$@"; }
facts=$(own rev-parse HEAD 'HEAD^{tree}' --symbolic-full-name HEAD --)
set -- $facts
head=$1 committed=$2
echo "@head $head"
[ "$3" != "refs/heads/$branch" ] || echo "@attached yes"
during() { [ ! -e "$admin/$2" ] || echo "@unfinished $1"; }
during rebase rebase-merge; during rebase rebase-apply; during merge MERGE_HEAD; during cherry-pick CHERRY_PICK_HEAD; during revert REVERT_HEAD

# The usual case: nothing has changed, and there is no submodule to look into.
if [ "$strict" = false ] &&
  changes=$(own --no-optional-locks status --porcelain --untracked-files=normal --ignore-submodules=none 2>&1) && [ -z "$changes" ] &&
  [ "$(own rev-parse --verify HEAD)" = "$head" ] &&
  ! own ls-files --stage | grep -q '^160000 '
then
  echo "@tree $committed"
  exit
fi

temp=$(mktemp -d)
trap 'rm -rf "$temp"' EXIT
[ ! -f "$admin/index" ] || cp -p "$admin/index" "$temp/index"
staged=$(GIT_INDEX_FILE="$temp/index" own write-tree 2>/dev/null) || staged=

if [ "$strict" = true ] && own rev-parse -q --verify refs/stash >/dev/null; then
  own log -g --format='%H %gs' refs/stash -- | while read -r commit subject; do
    case "$shared $subject" in false*|*" $branch:"*|*"(no branch):"*) echo "@stash $commit" ;; esac
  done
fi

tree=$(
  set -e
  if [ "$strict" = true ]; then
    format=$(own rev-parse --show-object-format)
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    git init -q --bare --template= --object-format="$format" "$temp/git"
    export GIT_DIR="$temp/git" GIT_WORK_TREE="$PWD" GIT_OBJECT_DIRECTORY="$common/objects"
    git read-tree "$head"
    lfs=$(command -v git-lfs >/dev/null && echo "git-lfs filter-process") || true
    set -- -c core.excludesFile="$common/info/exclude" -c core.attributesFile=/dev/null -c filter.lfs.process="$lfs" -c lfs.storage="$common/lfs"
  else
    export GIT_DIR="$admin" GIT_WORK_TREE="$PWD" GIT_INDEX_FILE="$temp/index"
    set -- -c core.fsmonitor=false
  fi
  git "$@" -c core.safecrlf=false add -A 2>"$temp/errors" || { cat "$temp/errors" >&2; exit 1; }
  # A file that was committed against its attributes (with CRLF, or outside LFS) looks changed though nobody has touched it.
  git diff-index --cached -z --name-only --diff-filter=M "$head" | xargs -0 sh -c 'for file; do
    [ -f "$file" ] && [ ! -L "$file" ] && blob=$(git hash-object --no-filters -- "$file") && [ "$blob" = "$(git rev-parse "$0:$file")" ] || continue
    if [ -x "$file" ]; then mode=100755; else mode=100644; fi
    git update-index --cacheinfo "$mode,$blob,$file"
  done' "$head"
  git write-tree
)

# Not "git submodule foreach", which stops at a repository that .gitmodules does not list.
nested() {
  git -c core.fsmonitor=false -c core.quotePath=false ls-files --stage >"$temp/files"
  grep '^160000 ' "$temp/files" | cut -f 2 | sort -u | while IFS= read -r path; do (
    if [ ! -e "$path/.git" ]; then
      [ -z "$(ls -A "./$path" 2>/dev/null)" ] || echo "@dirty $1$path"
      exit 0
    fi
    cd "./$path"
    echo "@submodule $1$path"
    changes=$(git -c core.fsmonitor=false -c core.excludesFile=/dev/null status --porcelain --untracked-files=normal --ignore-submodules=none)
    [ -z "$changes" ] || echo "@dirty $1$path"
    ahead=$(git rev-list -1 --exclude='refs/tags/*' --all --not --remotes)
    [ -z "$ahead" ] || echo "@ahead $1$path"
    nested "$1$path/"
  ); done
}
nested ""
echo "@staged $staged"
echo "@tree $tree"
`;

/** Without the sandbox, all worktrees share one stash, and only an entry's subject tells whose it is. */
export async function survey(site: Site, { branch = "", strict = false, sharedStash = false } = {}): Promise<Survey> {
  const output = await site.script(SURVEY, [site.gitDir, adminFolder(site.gitDir, site.directory), branch, `${strict}`, `${sharedStash}`]);
  const all = (fact: string): string[] => [...output.matchAll(new RegExp(`^@${fact} (.+)$`, "gm"))].map(([, value]) => value!);
  const id = (fact: string): string | undefined => all(fact).findLast((value) => /^[0-9a-f]+$/.test(value));
  const [head, tree] = [id("head"), id("tree")];
  if (!head || !tree) throw new Error(`git gave no answer: ${output}`);
  return {
    head,
    tree,
    staged: id("staged"),
    attached: all("attached").length > 0,
    unfinished: all("unfinished")[0],
    submodules: all("submodule"),
    dirtySubmodules: all("dirty"),
    aheadSubmodules: all("ahead"),
    stashes: all("stash"),
  };
}

/** The paths that differ from HEAD, apart from those that are still as `setup` left them. */
export async function uncommittedPaths({ git, slot }: Site, { head, tree, staged, dirtySubmodules }: Survey): Promise<string[]> {
  const committed = await treeOf(git, head);
  const trees = [...new Set([tree, staged ?? tree])].filter((each) => each !== committed);
  const leftovers = slot.furnishing?.leftovers;
  const lists = await Promise.all(
    trees.map(async (each) => {
      const paths = await changedFiles(git, committed, each);
      if (!leftovers) return paths;
      const bySetup = new Set(await changedFiles(git, leftovers.commit, leftovers.tree));
      const sinceSetup = new Set(await changedFiles(git, leftovers.tree, each));
      return paths.filter((path) => !bySetup.has(path) || sinceSetup.has(path));
    }),
  );
  return [...new Set([...lists.flat(), ...dirtySubmodules])];
}

export async function leftoversOf(site: Site): Promise<Furnishing["leftovers"]> {
  // On its first run LFS puts hooks in the folder that `setup` chose, which may be in the checkout. They are not the Pod's doing.
  if (site.usesLfs) await site.run("true | git lfs clean");
  const { head, tree } = await survey(site);
  return tree === (await treeOf(site.git, head)) ? null : { commit: head, tree };
}
