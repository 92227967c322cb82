import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "dotenv";
import type { Config, ProjectConfig } from "../protocol/config.ts";
import type { Home } from "./home.ts";
import { digest } from "./ids.ts";
import { secretValues } from "./secrets.ts";

export interface CopiedFile {
  /** Inside the repository. */
  path: string;
  content: Buffer;
  executable?: boolean;
}

/** Where a project's `copy` files are looked for, in order. */
export function copySources(home: Home, name: string, { source }: ProjectConfig): string[] {
  const local = source.startsWith("file://") ? fileURLToPath(source) : home.sourcePath(source);
  return [...(existsSync(local) ? [local] : []), home.path("files", name)];
}

async function readAll(root: string, path: string): Promise<CopiedFile[]> {
  const file = join(root, path);
  if (!existsSync(file)) return [];
  const stats = await stat(file);
  if (stats.isFile()) return [{ path, content: await readFile(file), executable: (stats.mode & 0o100) !== 0 }];
  const names = stats.isDirectory() ? (await readdir(file)).filter((name) => name !== ".git").sort() : [];
  return (await Promise.all(names.map((name) => readAll(root, join(path, name))))).flat();
}

/** The project's `copy` files that exist. A folder stands for the files in it. */
export async function readCopiedFiles(home: Home, name: string, project: ProjectConfig): Promise<CopiedFile[]> {
  const roots = copySources(home, name, project);
  const files = await Promise.all(
    project.copy.map((path) => readAll(roots.find((root) => existsSync(join(root, path))) ?? roots[0]!, join(path, "."))),
  );
  return [...new Map(files.flat().map((file) => [file.path, file])).values()];
}

const COMMENT = /^\s*#.*$/gm;
const URL_PASSWORD = /:\/\/[^\s:@/]*:([^\s@/]+)@/g;
const QUOTED_PAIR = /"([\w.-]+)"\s*:\s*"([^"\\]+)"/g;
/** A long word that is not itself the name of a setting. */
const LONG_WORD = /(?<![\w+-])[\w+-]{12,}(?![\w+-]|"?\s*:[\s"]|\s*=[^=\s"',])/g;
/** Values that samples ship with. Hiding them would hide ordinary words, and hold up every delivery that uses one. */
const PLACEHOLDER = /^(postgres(ql)?|password|change_?me|development|production|localhost|username|required|disabled|example\w*)$/i;

const looksRandom = (word: string): boolean => (/\d/.test(word) && /[a-z]/i.test(word)) || word.length >= 24;

function secretsInText(text: string): string[] {
  const settings = { ...Object.fromEntries([...text.matchAll(QUOTED_PAIR)].map(([, name, value]) => [name!, value!])), ...parse(text) };
  return [
    ...secretValues(settings),
    ...Object.entries(settings).flatMap(([name, value]) => (/(^|_)(PASS|PWD|SALT)($|_)/i.test(name) ? [value] : [])),
    ...[...text.matchAll(URL_PASSWORD)].map(([, password]) => password!),
    ...(text.replace(COMMENT, "").match(LONG_WORD) ?? []).filter((word) => looksRandom(word) && !Object.hasOwn(settings, word)),
  ];
}

/** The values in these files that are named as secrets or look like them. `NODE_ENV=development` is neither. */
export function secretsIn(files: CopiedFile[]): string[] {
  const values = files.filter(({ content }) => isUtf8(content)).flatMap(({ content }) => secretsInText(new TextDecoder().decode(content)));
  return [...new Set(values)].filter((value) => !PLACEHOLDER.test(value));
}

export const hashOf = (content: Buffer): string => createHash("sha256").update(content).digest("hex");

/** A hash of everything beside the commit that decides how a checkout turns out. */
export const recipeOf = ({ sandbox, readPaths, passEnv }: Config, { setup, copy }: ProjectConfig, copies: CopiedFile[]): string =>
  digest(JSON.stringify([setup, copy, copies.map(({ path, content }) => [path, hashOf(content)]), sandbox, readPaths, passEnv]));

/** A hash of everything beside the tree that decides whether `verify` passes. */
export const verifyRecipe = (checkoutRecipe: string, verify: string): string => digest(`${checkoutRecipe} ${verify}`);
