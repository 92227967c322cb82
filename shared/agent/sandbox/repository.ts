import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { adminFolder } from "../../git/worktrees.ts";
import type { Workplace } from "../conversation.ts";
import type { Mount } from "./mounts.ts";
import { placeFile, placeFolder, readPlaced } from "./own-files.ts";

const SHARED = ["refs/heads", "refs/remotes", "refs/tags", "logs/refs/heads", "info", "worktrees"];
const NO_UPKEEP = "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

/** A `source` URL may hold a password, and git keeps it in the config. */
const safeConfig = (gitDir: string): string =>
  readFileSync(join(gitDir, "config"), "utf8")
    .replace(/(https?:\/\/)[^/@\s]+@/g, "$1")
    .replace(/^\s*extraheader\s*=.*$/gim, "") + NO_UPKEEP;

/**
 * The checkout and its repository. A writer gets the private folder `own` in place of the `.git` folder, with the shared
 * parts mounted into it: a read-only `.git` with writable holes silently breaks rebase, cherry-pick, LFS and husky.
 */
export function repositoryMounts({ directory, gitDir, ownRefs }: Workplace, own: string): Mount[] {
  const checkout: Mount = { path: directory, access: ownRefs ? "write" : "read" };
  if (!gitDir) return [checkout];
  mkdirSync(own, { recursive: true });
  if (!ownRefs) {
    placeFile(own, "read-only-config", safeConfig(gitDir));
    return [
      checkout,
      { path: gitDir, access: "read" },
      { path: join(gitDir, "config"), access: "read", source: join(own, "read-only-config") },
    ];
  }

  const admin = adminFolder(gitDir, directory);
  // Copied once, so that what `setup` adds (husky's hooks path, submodules) stays.
  if (readPlaced(own, "config") === undefined) placeFile(own, "config", safeConfig(gitDir));
  for (const name of ["HEAD", "shallow"]) if (existsSync(join(gitDir, name))) placeFile(own, name, readFileSync(join(gitDir, name)));
  appendFileSync(join(gitDir, "packed-refs"), "");
  placeFile(own, "packed-refs", "");

  const otherRefs = readdirSync(join(gitDir, "refs"), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const folder = (access: Mount["access"]) => (name: string) => {
    mkdirSync(join(gitDir, name), { recursive: true });
    placeFolder(own, name);
    return { path: join(gitDir, name), access };
  };
  const pointers = [join(gitDir, "packed-refs"), join(directory, ".git"), join(admin, "gitdir"), join(admin, "commondir")];
  return [
    checkout,
    { path: gitDir, access: "write", source: own },
    ...[...SHARED, ...otherRefs.map(({ name }) => `refs/${name}`)].map(folder("read")),
    ...["objects", "lfs", ownRefs, `logs/${ownRefs}`].map(folder("write")),
    // Alternates listed here would lead Fleet's own git to another project's objects.
    folder("read")("objects/info"),
    { path: admin, access: "write" },
    ...pointers.map((path): Mount => ({ path, access: "read" })),
  ];
}
