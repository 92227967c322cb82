import { isFolder, real, within } from "./paths.ts";

export interface Mount {
  path: string;
  access: "read" | "write" | "hide";
  /** What appears at `path`, when that is not the host's own. */
  source?: string;
}

/**
 * Bubblewrap's arguments for a set of mounts. The deepest mount decides, and of two at one path the later. Everything is
 * mounted at its real path, so that a link cannot lead around a hidden folder. Paths that do not exist are left out.
 */
export function mountArguments(wanted: Mount[]): string[] {
  const byPath = new Map<string, Mount>();
  const links = new Map<string, string>();
  for (const mount of wanted) {
    const path = real(mount.path);
    if (path === undefined || path === "/") continue;
    byPath.set(path, { ...mount, path });
    if (path !== mount.path && mount.access !== "hide") links.set(mount.path, path);
  }

  const paths = [...byPath.keys()];
  const made: Mount[] = [];
  const over = (path: string): Mount | undefined => made.findLast((mount) => within(path, mount.path));
  const args: string[] = [];
  const sealed = ["/"];
  for (const mount of [...byPath.values()].sort((a, b) => a.path.length - b.path.length)) {
    const { path, access, source } = mount;
    const above = over(path);
    if (above?.access === access && !above.source && !source) continue;
    if (access !== "hide") args.push(access === "read" ? "--ro-bind" : "--bind", source ?? path, path);
    // Where nothing shows and nothing is mounted, there is nothing to hide.
    else if (path === "/tmp" || (!above && !paths.some((other) => other !== path && within(other, path)))) continue;
    else if (!isFolder(path)) args.push("--ro-bind", "/dev/null", path);
    else {
      args.push("--tmpfs", path);
      sealed.push(path);
    }
    made.push(mount);
  }
  for (const [path, target] of links) {
    const shown = (over(path)?.access ?? "hide") !== "hide" || [...links.keys()].some((other) => other !== path && within(path, other));
    if (!shown) args.push("--symlink", target, path);
  }
  return [...args, ...sealed.flatMap((path) => ["--remount-ro", path])];
}
