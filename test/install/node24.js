// Runs the core of the suite on Node 24, which it takes from the npm package `node`.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

const CORE = ["services/", "shared/", "test/scenarios/flow.test.ts", "test/scenarios/backups.test.ts"];
const prefix = resolve(".cache/node24");
const folder = join(prefix, "node_modules/node/bin");
const node = join(folder, "node");

if (!existsSync(node)) execFileSync("npm", ["install", "--prefix", prefix, "--no-audit", "--no-fund", "node@24"], { stdio: "inherit" });
const version = execFileSync(node, ["--version"], { encoding: "utf8" });
if (!version.startsWith("v24.")) throw new Error(`${node} is ${version}`);

const args = ["node_modules/vitest/vitest.mjs", "run", "--project", "unit", "--project", "scenarios", ...CORE];
const env = { ...process.env, PATH: [folder, process.env.PATH].join(delimiter) };
process.exit(spawnSync(node, args, { stdio: "inherit", env }).status ?? 1);
