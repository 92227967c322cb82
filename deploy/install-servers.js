// Installs what Fleet runs on from the system's package manager: `node deploy/install-servers.js [--tests]`.
// It has no dependencies, as it also runs before `npm ci`.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const FOLDERS = [...(process.env.PATH ?? "").split(delimiter), "/usr/local/sbin", "/usr/sbin", "/sbin"];
const has = (program) => FOLDERS.some((folder) => existsSync(join(folder, program)));

const PACKAGES = {
  "nats-server": "nats-server",
  "redis-server": "redis",
  bwrap: "bubblewrap",
  "git-lfs": "git-lfs",
  chromium: "chromium",
  ip: "iproute2",
  openssl: "openssl",
  curl: "curl",
};
const INSTALL = {
  "apt-get": ["install", "--yes", "--no-install-recommends"],
  dnf: ["install", "--assumeyes"],
  pacman: ["--sync", "--needed", "--noconfirm"],
  zypper: ["--non-interactive", "install"],
  apk: ["add"],
  brew: ["install"],
};

/**
 * The commands that install these programs. Only `install` has to succeed, and `after` runs either way. Debian's packages
 * start and enable their servers, with no password: that is prevented under systemd, and undone everywhere.
 */
export function planInstall(manager, programs, systemd) {
  const names = manager === "apt-get" ? { ...PACKAGES, "redis-server": "redis-server" } : PACKAGES;
  const install = [manager, ...INSTALL[manager], ...programs.map((program) => names[program])];
  if (manager !== "apt-get") return { before: [], install, after: [] };
  const servers = programs.filter((program) => program.endsWith("-server"));
  const forEach = (...commands) => servers.flatMap((server) => commands.map((command) => command.replace("NAME", server).split(" ")));
  return {
    before: [["apt-get", "update"], ...(systemd ? forEach("systemctl mask --runtime NAME") : [])],
    install: ["env", "DEBIAN_FRONTEND=noninteractive", ...install],
    after: systemd
      ? forEach("systemctl unmask --runtime NAME", "systemctl disable --now NAME")
      : forEach(
          "invoke-rc.d NAME stop",
          "update-rc.d NAME disable",
          "env DPKG_MAINTSCRIPT_PACKAGE=fleet deb-systemd-helper disable NAME.service",
        ),
  };
}

export function installServers({ tests = false, browser = false, cluster = false } = {}) {
  const wanted = ["nats-server", "redis-server", ...(process.platform === "linux" ? ["bwrap"] : []), ...(tests ? ["git-lfs"] : [])];
  if (browser) wanted.push("chromium");
  if (cluster) wanted.push("ip", "openssl", "curl");
  const missing = wanted.filter((program) => !has(program));
  if (missing.length === 0) return;
  const list = missing.join(", ");
  const manager = Object.keys(INSTALL).find(has);
  if (!manager) throw new Error(`Fleet needs ${list}, and knows no package manager here. Put them on PATH and try again.`);

  const { before, install, after } = planInstall(manager, missing, existsSync("/run/systemd/system"));
  const sudo = manager === "brew" || process.getuid() === 0 ? [] : ["sudo"];
  if (!sudo.every(has)) throw new Error(`Fleet needs ${list}, and there is no sudo. As root, run: node ${fileURLToPath(import.meta.url)}`);
  const run = (command, stdio) => {
    const [program, ...args] = [...sudo, ...command];
    console.error(`$ ${[program, ...args].join(" ")}`);
    return spawnSync(program, args, { stdio, env: { ...process.env, PATH: FOLDERS.join(delimiter) } }).status === 0;
  };
  const shown = ["inherit", 2, 2];

  console.error(`Installing ${list} with ${manager}. Fleet starts its own servers, so no system service is left running or enabled.`);
  for (const command of before) run(command, shown);
  const installed = run(install, shown);
  // Without systemd, the commands complain about a package that has no init script.
  for (const command of after) run(command, command[0] === "systemctl" ? shown : "ignore");
  if (!installed || !missing.every(has)) {
    throw new Error(`${manager} could not install ${list}: see above. Install them another way, put them on PATH, and try again.`);
  }
}

/** Runs a script's work, and ends it with the cause if that fails. */
export function orExit(work) {
  try {
    work();
  } catch (error) {
    console.error(`fleet: ${error.message}`);
    process.exit(1);
  }
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url))
  orExit(() => installServers({ tests: process.argv.includes("--tests") }));
