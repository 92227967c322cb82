import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

// Fleet works here in folders that an agent has written, where any name may have become a link to somewhere else.

/** Makes `path` a real folder under `root`, replacing whatever else is in its way. */
export function placeFolder(root: string, path: string): string {
  let folder = root;
  for (const part of path.split("/")) {
    folder = join(folder, part);
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) continue;
    rmSync(folder, { force: true });
    mkdirSync(folder, { recursive: true });
  }
  return folder;
}

function clear(root: string, path: string): string {
  placeFolder(root, dirname(path));
  rmSync(join(root, path), { force: true, recursive: true });
  return join(root, path);
}

export function placeFile(root: string, path: string, content: string | Buffer): void {
  if (readPlaced(root, path) !== content.toString()) writeFileSync(clear(root, path), content, { flag: "wx", mode: 0o600 });
}

export function placeLink(root: string, path: string, target: string): void {
  const link = join(placeFolder(root, dirname(path)), basename(path));
  if (lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(link) === target) return;
  symlinkSync(target, clear(root, path));
}

/** The text of a small plain file under `root`, if that is what is there. */
export function readPlaced(root: string, path: string): string | undefined {
  let file: number | undefined;
  try {
    if (realpathSync.native(join(root, path)) !== join(realpathSync.native(root), path)) return undefined;
    file = openSync(join(root, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    return stats.isFile() && stats.size < 1 << 20 ? readFileSync(file, "utf8") : undefined;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
