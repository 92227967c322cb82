import { existsSync, lstatSync } from "node:fs";
import { appendFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ProjectConfig } from "../../../shared/protocol/config.ts";
import { type CopiedFile, copySources, readCopiedFiles, secretsIn } from "../../../shared/runtime/copied-files.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Site } from "./site.ts";

const lanes = new Lanes();

/** Reads a project's `copy` files and learns their secrets. */
export async function loadCopies({ home, secrets }: Runtime, name: string, project: ProjectConfig): Promise<CopiedFile[]> {
  const files = await readCopiedFiles(home, name, project);
  secrets.add(...secretsIn(files));
  return files;
}

export function requireCopies({ home }: Runtime, name: string, project: ProjectConfig): void {
  const sources = copySources(home, name, project);
  const missing = project.copy.find((path) => !sources.some((source) => existsSync(join(source, path))));
  if (missing === undefined) return;
  throw new Error(
    `projects.${name}.copy names ${missing}, which is not in ${sources.join(" or ")}. Put it there, or take it out of fleet.yaml.`,
  );
}

/** A commit or an agent can put a symbolic link on the way to a file, to point Fleet at one outside the checkout. */
function isDirect(root: string, path: string): boolean {
  let folder = root;
  for (const part of path.split("/").slice(0, -1)) {
    folder = join(folder, part);
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) return false;
  }
  return true;
}

/** Makes git ignore the files in every worktree, whatever the repository's own rules say. */
function exclude(gitDir: string, files: CopiedFile[]): Promise<void> {
  const list = join(gitDir, "info", "exclude");
  return lanes.run(list, async () => {
    const known = existsSync(list) ? (await readFile(list, "utf8")).split("\n") : [];
    const patterns = files.map(({ path }) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`).filter((pattern) => !known.includes(pattern));
    if (patterns.length === 0) return;
    await mkdir(dirname(list), { recursive: true });
    await appendFile(list, `\n${patterns.join("\n")}\n`);
  });
}

/** Puts the files in a new checkout and gives their paths. A file that the repository tracks is left as it is. */
export async function placeCopies({ directory, gitDir }: Site, files: CopiedFile[]): Promise<string[]> {
  const linked = files.find(({ path }) => !isDirect(directory, path));
  if (linked)
    throw new Error(`${linked.path} cannot be copied, because a link or a file is in place of its folder. Change \`copy\` in fleet.yaml.`);
  const wanted = files.filter(({ path }) => !lstatSync(join(directory, path), { throwIfNoEntry: false }));
  await exclude(gitDir, wanted);
  for (const { path, content, executable } of wanted) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), content, { flag: "wx", mode: executable ? 0o700 : 0o600 });
  }
  return wanted.map(({ path }) => path);
}

/** The files at these paths in a checkout, other than links. */
export async function copiesIn({ directory }: Site, paths: string[]): Promise<CopiedFile[]> {
  const present = paths.filter(
    (path) => isDirect(directory, path) && lstatSync(join(directory, path), { throwIfNoEntry: false })?.isFile(),
  );
  return Promise.all(present.map(async (path) => ({ path, content: await readFile(join(directory, path)) })));
}
