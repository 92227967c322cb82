import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, it } from "vitest";
import { git } from "../harness/repository.ts";

const root = mkdtempSync(join(tmpdir(), "fleet install-"));
const source = join(root, "source");

/** As in a person's shell, with nothing of this checkout or of the `npm run` that started the test. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_(package|lifecycle|config_(local_)?prefix)|NODE_ENV|FLEET)/.test(name)),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(delimiter),
};
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

beforeAll(() => {
  const files = git(".", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((each) => existsSync(each))) cpSync(file, join(source, file));
  git(source, "init", "-q");
  git(source, "add", "-A");
  git(source, "commit", "-q", "-m", "Fleet");
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

async function expectDemoToLand(fleet) {
  const { status } = JSON.parse(await run(root, fleet, "demo", "--yes", "--json"));
  expect(status.state).toBe("landed");
}

it("runs the demo when installed from a git URL", async () => {
  const folder = join(root, "from git");
  mkdirSync(folder);
  await run(folder, "npm", "install", "--prefix", folder, "--prefer-offline", "--no-audit", `git+${pathToFileURL(source)}`);
  await expectDemoToLand(join(folder, "node_modules/.bin/fleet"));
});

it("runs the demo when installed from `npm pack`", async () => {
  symlinkSync(join(process.cwd(), "node_modules"), join(source, "node_modules"));
  const archive = (await run(source, "npm", "pack", "--silent", "--pack-destination", root)).trim().split("\n").at(-1);
  rmSync(source, { recursive: true });
  const prefix = join(root, "from pack");
  await run(root, "npm", "install", "--global", "--prefix", prefix, "--prefer-offline", "--no-audit", join(root, archive));
  await expectDemoToLand(join(prefix, "bin/fleet"));
});
