import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { writeFileSync } from "atomically";
import { isMap, type Node, parseDocument } from "yaml";
import { type Environment, Git } from "../git/run.ts";
import { findProject } from "../protocol/config.ts";
import { Name } from "../protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../protocol/refusal.ts";
import { parseConfig } from "./config-file.ts";
import type { Home } from "./home.ts";
import { readIfPresent } from "./supervision.ts";

const URL_LIKE = /^([a-z][a-z\d+.-]*:\/\/|[^/\s]+:)/i;
const OWNER_AND_REPO = /^(\w[\w.-]*\.\w+\/)?\w[\w-]*\/[\w.-]+\/?$/;
const URL_WITH_PASSWORD = /^https?:\/\/[^/]*:[^/]*@/i;

/** The root of the repository that holds a folder, bare or not. */
async function repositoryAt(folder: string, env: Environment): Promise<string | Refusal> {
  const git = new Git(folder, env);
  const { code, stdout, stderr } = await git.exec(["rev-parse", "--is-bare-repository", "--absolute-git-dir"], { allow: [128] });
  const [bare, gitFolder] = stdout.split("\n");
  if (code !== 0) {
    return refuse("not-a-repository", `${folder} is not a git repository (${stderr.trim()}). Give a repository's path, URL or owner/repo.`);
  }
  const root = bare === "true" || gitFolder === realpathSync(folder) ? gitFolder! : await git.text(["rev-parse", "--show-toplevel"]);
  if (root === realpathSync(folder)) return folder;
  return refuse("not-a-repository", `${folder} is not a git repository, but a folder inside ${root}. Add that instead.`);
}

/** A source as fleet.yaml should hold it. A path is made absolute and checked; a remote is checked when it is first used. */
export async function checkSource(written: string, cwd: string, env: Environment): Promise<string | Refusal> {
  const source = written.trim();
  const path = resolve(cwd, source.replace(/^~(?=\/|$)/, homedir()));
  if (source && existsSync(path)) return repositoryAt(path, env);
  if (URL_WITH_PASSWORD.test(source)) {
    return refuse("secret-in-source", "This URL holds a password. Leave it out, and set GITHUB_TOKEN or a git credential helper.");
  }
  if (source.startsWith("file://")) {
    const found = await repositoryAt(decodeURIComponent(new URL(source).pathname), env);
    return isRefusal(found) ? found : source;
  }
  if (!source.startsWith("-") && (URL_LIKE.test(source) || OWNER_AND_REPO.test(source))) return source;
  return refuse("not-a-repository", `"${source}" is not a git repository: there is nothing at ${path}. Give a path, a URL or owner/repo.`);
}

/** The last part of a source, reduced to what a project's name may hold. */
export const nameOfSource = (source: string): string =>
  source
    .replace(/\/?(\.git)?\/*$/, "")
    .split(/[/:]/)
    .at(-1)!
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w-]+/g, "-")
    .replace(/^[-_]+|-+$/g, "")
    .slice(0, 64);

export interface NewProject {
  source: string;
  name?: string;
  /** Further keys of the project, each with the comment to put above it. */
  settings?: { key: string; value: string; comment: string }[];
  /** What fleet.yaml starts with, if there is none yet. */
  firstFile?: string;
}

/** Adds a project to fleet.yaml, keeping the file's comments. Adding the same project again changes nothing. */
export async function addProject(
  home: Home,
  project: NewProject,
  cwd: string,
  env: Environment,
): Promise<{ name: string; source: string; added: boolean } | Refusal> {
  const source = await checkSource(project.source, cwd, env);
  if (isRefusal(source)) return source;
  const name = project.name ?? nameOfSource(source);
  const valid = Name.safeParse(name);
  if (!valid.success)
    return refuse("invalid-name", `"${name}" cannot name a project: ${valid.error.issues[0]!.message}. Choose one with --name.`);

  const stored = readIfPresent(home.configFile);
  const text = stored ?? project.firstFile ?? "";
  const config = parseConfig(text, home.configFile);
  const taken = findProject(config, name);
  if (taken) {
    const other = config.projects[taken]!.source;
    if (other === source) return { name: taken, source, added: false };
    return refuse("project-exists", `There is already a project "${taken}", from ${other}. Choose another name with --name.`);
  }

  const document = parseDocument(text);
  if (!isMap(document.contents)) {
    document.commentBefore = [document.commentBefore, document.contents?.commentBefore, document.contents?.comment]
      .filter(Boolean)
      .join("\n");
    (document as { contents: unknown }).contents = document.createNode({});
  }
  const entry = document.createNode({ source });
  for (const { key, value, comment } of project.settings ?? []) {
    entry.add(document.createPair(Object.assign(document.createNode(key), { commentBefore: ` ${comment}` }), value));
  }
  const projects = document.get("projects", true) as Node | undefined;
  if (isMap(projects)) {
    projects.flow &&= projects.items.length > 0;
    projects.set(name, entry);
  } else {
    const comments = [projects?.commentBefore, projects?.comment].filter(Boolean).join("\n");
    document.set("projects", Object.assign(document.createNode({ [name]: entry }), { commentBefore: comments }));
  }
  const edited = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  parseConfig(edited, "This addition to fleet.yaml");
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  writeFileSync(home.configFile, text.includes("\r\n") ? edited.replace(/\r?\n/g, "\r\n") : edited, stored ? {} : { mode: 0o600 });
  return { name, source, added: true };
}
