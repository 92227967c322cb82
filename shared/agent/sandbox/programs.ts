import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { ancestors, isFolder, real, within } from "./paths.ts";

export const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/sys", "/nix/store", "/snap"];

/** Version managers, by the variable that tells each where it is, with its usual place in the home. */
const MANAGERS = {
  NVM_DIR: ".nvm",
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  ASDF_DATA_DIR: ".asdf",
  VOLTA_HOME: ".volta",
  SDKMAN_DIR: ".sdkman",
  FNM_DIR: ".local/share/fnm",
  MISE_DATA_DIR: ".local/share/mise",
};
const HOME_TOOLS = [".local/lib", ".local/share/uv/python", ".cache/ms-playwright", ".tool-versions"];
const CROWDED = ["/", "/tmp", "/var", "/var/tmp", "/var/lib", "/run", "/home", "/opt", "/srv", "/mnt", "/media"];
const CROWDED_IN_HOME = ["", ".local", ".local/share", ".config", ".cache", ".cargo", "Desktop", "Documents", "Downloads"];

export function managersOf(env: NodeJS.ProcessEnv, home: string): Record<string, string> {
  const places = Object.entries(MANAGERS).map(([name, usual]) => [name, env[name] || join(home, usual)] as const);
  return Object.fromEntries(places.filter(([, folder]) => isFolder(folder)));
}

/** What in /etc only its owner may read. A sandbox run by root would be that owner. */
export function closedSystemFiles(folder = "/etc", depth = 2): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return [];
    if (((statSync(path, { throwIfNoEntry: false })?.mode ?? 0o004) & 0o004) === 0) return [path];
    return entry.isDirectory() && depth > 1 ? closedSystemFiles(path, depth - 1) : [];
  });
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function interpreterOf(file: string): string | undefined {
  const start = Buffer.alloc(256);
  try {
    const descriptor = openSync(file, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
  } catch {
    return undefined;
  }
  return /^#!\s*(\/\S+)/.exec(start.toString())?.[1];
}

/** Works out which folders programs need, without ever choosing one that holds much else. */
export class Programs {
  private readonly crowded: Set<string>;

  /** `closed` are the real paths of further folders never to choose as a whole. */
  constructor(
    private readonly homes: string[],
    closed: string[] = [],
  ) {
    const folders = [...CROWDED, ...homes.flatMap((home) => CROWDED_IN_HOME.map((name) => join(home, name)))];
    this.crowded = new Set([...closed, ...folders.map((folder) => real(folder) ?? folder)]);
  }

  /** Everything on PATH, with the installations that it belongs to. */
  toolchains(env: NodeJS.ProcessEnv): string[] {
    const folders = [...new Set((env.PATH ?? "").split(":"))].filter((folder) => isAbsolute(folder) && isFolder(folder));
    const linked = [...new Set(folders.map((folder) => real(folder)!))]
      .flatMap((folder) => entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() && real(join(folder, entry.name))) || []))
      .filter((file) => !SYSTEM.some((system) => within(file, system)) && !isFolder(file));
    return [
      ...folders.flatMap((folder) => [folder, ...this.installation(real(folder)!)]),
      ...linked.flatMap((file) => [file, ...this.installation(dirname(file))]),
      ...this.homes.flatMap((home) => [...Object.values(managersOf(env, home)), ...HOME_TOOLS.map((name) => join(home, name))]),
      ...[env.JAVA_HOME, env.GOROOT, env.DOTNET_ROOT, env.ANDROID_HOME].flatMap((folder) => folder || []),
    ].filter((path) => this.isNarrow(path));
  }

  /** A program or script with what it loads: its package or folder, each `node_modules` above it, and its interpreter. */
  needsOf(path: string): string[] {
    const file = real(path);
    if (file === undefined) return [];
    if (isFolder(file)) return this.isNarrow(file) ? [path] : [];
    if (SYSTEM.some((system) => within(file, system))) return [path, ...this.installation(dirname(path))];
    const above = ancestors(file);
    const manifest = above.map((folder) => join(folder, "package.json")).find((each) => existsSync(each));
    const interpreter = interpreterOf(file);
    return [
      path,
      dirname(file),
      ...(manifest ? [manifest, dirname(manifest)] : []),
      ...above.map((folder) => join(folder, "node_modules")),
      ...[path, file, ...(interpreter ? [interpreter, real(interpreter) ?? interpreter] : [])].flatMap((each) => [
        each,
        ...this.installation(dirname(each)),
      ]),
    ].filter((each) => this.isNarrow(each));
  }

  /** The installation that a folder of programs is part of. A repository with a `bin` folder is none. */
  private installation(folder: string): string[] {
    const modules = [folder, ...ancestors(folder)].findLast((each) => basename(each) === "node_modules");
    if (modules) return [modules];
    const prefix = dirname(folder);
    const has = (name: string): boolean => existsSync(join(prefix, name));
    if (!["bin", "sbin", "shims"].includes(basename(folder)) || (has(".git") && !has("libexec") && !has("Cellar"))) return [];
    return ["lib", "libexec", "pkg/tool"].some(has) && this.isNarrow(prefix) ? [prefix] : [];
  }

  isNarrow(path: string): boolean {
    return !this.crowded.has(real(path) ?? path);
  }
}
