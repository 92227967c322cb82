// Brings a checkout to where it runs: dependencies, the build and the servers.
// `--tests` adds what only the tests need, and `--browser` the Chromium in which the console is tested.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installServers, orExit } from "../deploy/install-servers.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (file) => JSON.parse(readFileSync(join(root, file), "utf8"));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(news, program, ...args) {
  console.error(news);
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`\`${[program, ...args].join(" ")}\` failed: ${error?.message ?? "see above"}.`);
}

function checkNode() {
  const least = read("package.json").engines.node.replace(">=", "");
  if (process.versions.node.localeCompare(least, "en", { numeric: true }) < 0) {
    throw new Error(`Fleet needs Node ${least} or later, and this is ${process.versions.node}.`);
  }
}

/** npm writes what it installed to node_modules/.package-lock.json as its last step. */
function lacksDependencies() {
  if (!existsSync(join(root, "node_modules/.package-lock.json"))) return true;
  const installed = read("node_modules/.package-lock.json").packages;
  return Object.entries(read("package-lock.json").packages).some(
    ([path, { version, optional, devOptional }]) => path && !optional && !devOptional && installed[path]?.version !== version,
  );
}

function isStale() {
  const inside = (folder) => [folder, ...readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path))];
  const sources = ["package.json", "package-lock.json", "scripts/build.js", ...["services", "shared", "instructions"].flatMap(inside)];
  // The build writes the instructions last.
  const builtAt = changedAt("dist/instructions");
  return sources.some((path) => changedAt(path) > builtAt);
}

orExit(() => {
  checkNode();
  if (lacksDependencies()) run("Installing Fleet's npm dependencies.", "npm", "ci", "--include=dev", "--no-audit", "--no-fund");
  if (isStale()) run("Building Fleet.", process.execPath, "scripts/build.js");
  const [tests, browser, cluster] = ["--tests", "--browser", "--cluster"].map((flag) => process.argv.includes(flag));
  installServers({ tests, browser, cluster });
});
