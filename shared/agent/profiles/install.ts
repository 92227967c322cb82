import { existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Home } from "../../runtime/home.ts";
import { allowedVariables, pick } from "../sandbox/environment.ts";
import { ProcessTree } from "../sandbox/process-tree.ts";
import type { BuiltIn } from "./built-in.ts";

const INSTALL_MS = 15 * 60_000;

const folderOf = (home: Home, agent: BuiltIn): string => home.path("installed", `${agent.package.split("/").at(-1)}-${agent.version}`);

export const programOf = (home: Home, agent: BuiltIn): string => join(folderOf(home, agent), "node_modules", agent.package, agent.bin);

const underWay = new Map<string, Promise<void>>();

/** The folder appears by one rename, so it is whole or absent however many services install it at once. */
export function install(home: Home, agent: BuiltIn, env: NodeJS.ProcessEnv): Promise<void> {
  const folder = folderOf(home, agent);
  if (!underWay.has(folder))
    underWay.set(
      folder,
      installInto(folder, agent, env).finally(() => underWay.delete(folder)),
    );
  return underWay.get(folder)!;
}

async function installInto(folder: string, agent: BuiltIn, env: NodeJS.ProcessEnv): Promise<void> {
  await mkdir(dirname(folder), { recursive: true });
  await removeAbandonedDrafts(dirname(folder));
  const draft = await mkdtemp(`${folder}.draft-`);
  const name = `${agent.package}@${agent.version}`;
  try {
    const npm = new ProcessTree({
      argv: [
        "npm",
        "install",
        "--prefix",
        draft,
        "--no-audit",
        "--no-fund",
        "--loglevel=error",
        `--ignore-scripts=${!agent.scripts}`,
        name,
      ],
      directory: draft,
      env: { ...allowedVariables(env, []), ...pick(env, (variable) => /^(HOME|NPM_TOKEN|npm_config_(cache|userconfig))$/i.test(variable)) },
    });
    if ((await npm.finish(AbortSignal.timeout(INSTALL_MS))) !== 0) {
      throw new Error(`Could not install ${name}. Check that npm can reach its registry, and try again.\n${npm.output.trim()}`);
    }
    await rename(draft, folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** A kill leaves its draft behind, with hundreds of megabytes in it. */
async function removeAbandonedDrafts(parent: string): Promise<void> {
  for (const name of await readdir(parent)) {
    const changed = statSync(join(parent, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (name.includes(".draft-") && changed < Date.now() - 2 * INSTALL_MS) await rm(join(parent, name), { recursive: true, force: true });
  }
}
