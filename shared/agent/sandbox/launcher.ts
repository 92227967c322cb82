import { mkdirSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import which from "which";
import { digest, randomId } from "../../runtime/ids.ts";
import { secretValues } from "../../runtime/secrets.ts";
import type { Runtime } from "../../runtime/service.ts";
import type { Workplace } from "../conversation.ts";
import { bubblewrapArguments, findBubblewrap, sandboxProblem } from "./bubblewrap.ts";
import { allowedVariables, CACHES_IN_HOME, cacheVariables, certificatePaths, urlPasswords, type Variables } from "./environment.ts";
import type { Mount } from "./mounts.ts";
import { placeFile, placeFolder, placeLink } from "./own-files.ts";
import { isFolder, real, textOf, within } from "./paths.ts";
import { ProcessTree } from "./process-tree.ts";
import { closedSystemFiles, managersOf, Programs } from "./programs.ts";
import { repositoryMounts } from "./repository.ts";
import { settingsFrom } from "./settings.ts";

export interface Launch {
  /** Names the private home. */
  key: string;
  project?: string;
  workplace: Workplace;
  argv: string[];
  env?: Variables;
  /** Further files for the private home, by path in it. */
  files?: Record<string, string>;
  /** Programs and scripts that must be able to run, wherever they are installed. */
  programs?: string[];
  /** Paths that its settings mention. They can be read unless they lie somewhere secret. */
  named?: string[];
  /** Paths in the checkout to hide. */
  unread?: string[];
}

export const userHomeOf = (env: NodeJS.ProcessEnv): string => env.HOME || homedir();

const mounts = (access: Mount["access"], paths: string[]): Mount[] => paths.map((path) => ({ path, access }));

const reals = (paths: string[]): string[] => [...new Set(paths)].flatMap((path) => real(path) ?? []);

/** `folders` are real paths. */
const outside =
  (folders: string[]) =>
  (written: string): boolean => {
    const path = real(written) ?? written;
    return !folders.some((folder) => within(path, folder));
  };

/** Starts every agent and command: in the sandbox unless that is off, with a private home and an allow-listed environment. */
export class Launcher {
  private readonly userHome: string;
  private readonly homes: string[];
  private readonly toolchains: string[];
  private readonly closedFiles = closedSystemFiles();
  private readonly running = new Set<ProcessTree>();
  private works = false;
  private bubblewrap?: string | null;
  readonly shell: string;

  constructor(
    private readonly runtime: Pick<Runtime, "home" | "config" | "secrets">,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.userHome = userHomeOf(env);
    this.homes = [...new Set([this.userHome, homedir()])];
    this.shell = this.find("bash") ?? "/bin/sh";
    this.toolchains = [...new Set(new Programs(this.homes).toolchains(env))];
  }

  /** Fleet's own folder for a key. The sandbox sees only `home` and `git` in it. */
  folder(key: string): string {
    return this.runtime.home.path("sandboxes", `${key.replace(/[^\w-]/g, "-").slice(0, 60)}-${digest(key)}`);
  }

  privateHome(key: string): string {
    const home = join(this.folder(key), "home");
    mkdirSync(home, { recursive: true, mode: 0o700 });
    return home;
  }

  async forget(key: string): Promise<void> {
    // Moved first, so that the key can be used again at once.
    const doomed = `${this.folder(key)}.${randomId()}`;
    if (!isFolder(this.folder(key))) return;
    await rename(this.folder(key), doomed);
    await rm(doomed, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Throws when the sandbox is wanted and cannot be had. */
  async check(): Promise<void> {
    if (this.works || !this.runtime.config().sandbox) return;
    const problem = await sandboxProblem(this.env);
    if (problem) throw new Error(problem);
    this.works = true;
  }

  launch(launch: Launch): ProcessTree {
    const { key, project, workplace, argv } = launch;
    const { sandbox, passEnv } = this.runtime.config();
    if (!isFolder(workplace.directory)) throw new Error(`The folder ${workplace.directory} is missing.`);
    const home = this.privateHome(key);
    const cache = project === undefined ? undefined : this.runtime.home.path("caches", project);
    const readable = this.furnish(home, launch, cache);
    const env = {
      ...{ TERM: "dumb", SHELL: this.shell, GIT_TERMINAL_PROMPT: "0" },
      ...managersOf(this.env, this.userHome),
      ...(cache && cacheVariables(cache)),
      ...allowedVariables(this.env, passEnv),
      HOME: home,
      ...launch.env,
      ...workplace.env,
    };
    this.runtime.secrets.add(...secretValues(env), ...Object.values(env).flatMap(urlPasswords));

    const all = (): Mount[] => [
      ...this.surroundings(launch),
      ...mounts("read", [...readable, ...(workplace.readable ?? [])]),
      ...mounts("write", cache ? [home, cache] : [home]),
      ...repositoryMounts(workplace, join(this.folder(key), "git")),
      ...mounts(
        "hide",
        (launch.unread ?? []).map((path) => join(workplace.directory, path)),
      ),
    ];
    const wrapper = sandbox
      ? [(this.bubblewrap ??= findBubblewrap(this.env)) ?? "bwrap", ...bubblewrapArguments(all(), workplace.directory)]
      : undefined;
    const tree = new ProcessTree({ argv, directory: workplace.directory, env, sandbox: wrapper });
    this.running.add(tree);
    void tree.ended.then(() => this.running.delete(tree));
    return tree;
  }

  async killAll(): Promise<void> {
    await Promise.all([...this.running].map((tree) => tree.kill()));
  }

  private find(program: string): string | null {
    return which.sync(program, { path: this.env.PATH, nothrow: true });
  }

  /** Fills the private home. Gives the host's paths that it refers to. */
  private furnish(home: string, launch: Launch, cache?: string): string[] {
    const { files, secrets, readable } = settingsFrom(this.userHome, this.find("git-lfs") !== null);
    this.runtime.secrets.add(...secrets);
    for (const [path, text] of Object.entries({ ...files, ...launch.files })) placeFile(home, path, text);
    if (cache) {
      mkdirSync(cache, { recursive: true, mode: 0o700 });
      for (const [path, name] of Object.entries(CACHES_IN_HOME)) placeLink(home, path, placeFolder(cache, name));
    }
    const readPaths = this.runtime
      .config()
      .readPaths.map((path) => this.runtime.home.sourcePath(path.replace(/^~(?=\/|$)/, this.userHome)));
    // Tools look for these under `~`, which is now the private home.
    const expected = [...readPaths, ...[".local/lib", ".cache/ms-playwright", ".tool-versions"].map((name) => join(this.userHome, name))];
    const inHome = expected.filter((path) => path !== this.userHome && within(path, this.userHome) && real(path));
    for (const path of inHome) {
      if (!inHome.some((other) => other !== path && within(path, other))) placeLink(home, relative(this.userHome, path), path);
    }
    return [...readable, ...readPaths.filter((path) => real(path) !== real(this.runtime.home.root))];
  }

  /** The host's programs, less what is secret among them. */
  private surroundings({ programs = [], named = [] }: Launch): Mount[] {
    const closed = reals([this.runtime.home.root, ...this.sources()]);
    const hidden = [...reals(this.homes), ...closed];
    const needs = new Programs(this.homes, closed);
    const needed = programs.flatMap((program) => needs.needsOf(program));
    const harmless = named.filter(outside([...hidden, "/dev", "/proc"])).filter((path) => needs.isNarrow(path));
    return [
      ...mounts("read", [...this.toolchains.filter(outside(closed)), ...certificatePaths(this.env), ...needed, ...harmless]),
      ...mounts("hide", [...hidden, ...this.closedFiles]),
    ];
  }

  /** Each project's source and remote, as paths. Those that are not on this host name nothing. */
  private sources(): string[] {
    const { home, config } = this.runtime;
    return Object.entries(config().projects).flatMap(([name, { source }]) => {
      const remote = /^\s*url = "?([^"\n]+)/m.exec(textOf(join(home.checkout(name), ".git/config")) ?? "")?.[1];
      return [source, remote ?? source].map((place) => home.sourcePath(place.replace(/^file:\/\//, "")));
    });
  }
}
