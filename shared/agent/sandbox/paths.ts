import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";

/** Whether `path` is `folder` or lies under it. */
export const within = (path: string, folder: string): boolean => path === folder || path.startsWith(folder === "/" ? "/" : `${folder}/`);

/** The path without links, or undefined if nothing can be reached there. */
export function real(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

export const isFolder = (path: string): boolean => real(path) !== undefined && statSync(path).isDirectory();

export function textOf(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch {
    return undefined;
  }
}

/** The folders above a path, nearest first. */
export const ancestors = (path: string): string[] => (path === dirname(path) ? [] : [dirname(path), ...ancestors(dirname(path))]);
