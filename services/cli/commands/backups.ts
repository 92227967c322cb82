import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { relinkWorktree } from "../../../shared/git/relink.ts";
import { Home } from "../../../shared/runtime/home.ts";
import { lastSupervision } from "../../../shared/runtime/supervision.ts";
import type { Context } from "../context.ts";
import { checkFormat } from "../home-format.ts";
import { endLeftovers } from "../supervisor/ending.ts";
import { requireHome } from "../supervisor/lock.ts";

/** What belongs to one run or one disk, or is fetched again. */
const LEFT_OUT = ["run", "logs", "caches", "installed", "lost+found"];
const UNPACKING = ".restoring-";

const entriesOf = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
const contentsOf = (home: Home): string[] => entriesOf(home.root).filter((name) => !LEFT_OUT.includes(name) && !name.startsWith(UNPACKING));

async function tar({ env }: Context, failure: string, ...args: string[]): Promise<void> {
  try {
    await promisify(execFile)("tar", args, { env: { PATH: env.PATH } });
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new Error(`${failure}: ${stderr?.trim() || message}`, { cause: error });
  }
}

export async function backup(context: Context, written: string): Promise<void> {
  const { home, out } = context;
  const file = resolve(written);
  if (!existsSync(home.path("data"))) throw new Error(`${home.root} holds no fleet's data. For an outside NATS, see docs/operations.md.`);
  if (file.startsWith(home.root + sep)) throw new Error(`${file} is inside the home. Choose a place outside it.`);
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${file} is a folder. Name a file, such as fleet.tar.gz.`);
  if (!existsSync(dirname(file))) throw new Error(`There is no folder ${dirname(file)}. Make it first.`);
  // The ledgers, the clones and the checkouts agree only while nothing writes to them.
  requireHome(home, "Run `fleet down` first; every mission goes on at the next `fleet up`.");
  await endLeftovers(lastSupervision(home)?.processes);

  const draft = `${file}.partial`;
  rmSync(draft, { force: true });
  const handle = await open(draft, "wx", 0o600);
  try {
    await tar(context, `Cannot write ${file}`, "-czf", draft, "-C", home.root, ...contentsOf(home).map((name) => `./${name}`));
    await handle.sync();
    renameSync(draft, file);
  } finally {
    await handle.close();
    rmSync(draft, { force: true });
  }
  out.result({ file, bytes: statSync(file).size }, `Wrote ${file}. It holds the home's secrets, so keep it as private as the home.`);
}

function relink(home: Home): void {
  for (const project of entriesOf(home.path("projects"))) {
    for (const folder of ["sorties", "pods"].map((kind) => home.path("projects", project, kind))) {
      for (const name of entriesOf(folder)) relinkWorktree(join(home.checkout(project), ".git"), join(folder, name));
    }
  }
}

export async function restore(context: Context, written: string): Promise<void> {
  const { home, out } = context;
  const file = resolve(written);
  if (!existsSync(file)) throw new Error(`There is no file ${file}.`);
  // A container has its fleet.yaml mounted before anything else is there.
  const own = contentsOf(home);
  if (own.some((name) => name !== "fleet.yaml")) throw new Error(`${home.root} is not empty. Move it away, or choose another FLEET_HOME.`);
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  requireHome(home, "Run `fleet down` first.");

  const draft = new Home(mkdtempSync(home.path(UNPACKING)));
  try {
    await tar(context, `Cannot read ${file}`, "-xzpf", file, "--no-same-owner", "-C", draft.root);
    checkFormat(draft, `The backup ${file}`);
    if (!existsSync(draft.path("data"))) throw new Error(`${file} was not written by \`fleet backup\`.`);
    for (const name of contentsOf(draft)) if (!own.includes(name)) renameSync(draft.path(name), home.path(name));
  } finally {
    rmSync(draft.root, { recursive: true, force: true });
  }
  relink(home);
  out.result(
    { home: home.root },
    `Restored ${home.root}${own.length > 0 ? ", keeping its own fleet.yaml" : ""}. Make sure that the original stays down, then run \`fleet up --detach\`.`,
  );
}
