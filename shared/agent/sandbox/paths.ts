import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";

/** Whether `path` is `folder` or lies under it. */
export const within = (path: string, folder: string): boolean => path === folder || path.startsWith(folder === "/" ? "/" : `${folder}/`);

/** The path without links, or undefined if nothing can be reached there. */
export function real(path: string): string | undefined {
  try {
    // A launch asks about many paths that are missing, and an exception costs far more than a look.
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

export function textOf(path: string): string | undefined {
  try {
    return existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : undefined;
  } catch {
    return undefined;
  }
}

/** The folders above a path, nearest first. */
export const ancestors = (path: string): string[] => (path === dirname(path) ? [] : [dirname(path), ...ancestors(dirname(path))]);
