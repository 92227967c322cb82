import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { waitFor } from "../harness/wait.ts";
import { ip } from "./network.ts";

const RELAY = fileURLToPath(new URL("relay.mjs", import.meta.url));
export const relay = (from, to) => [process.execPath, RELAY, JSON.stringify(from), JSON.stringify(to)];

/** Starts a program. `child.ready` resolves when it has printed the pattern, and rejects if it ends first. */
export function launch([program, ...args], env, pattern) {
  const child = spawn(program, args, { env: { ...env, PATH: `${process.env.PATH}:/usr/sbin` }, stdio: ["ignore", "pipe", "pipe"] });
  child.text = "";
  child.ended = once(child, "close");
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (child.text += text));
  child.ready = waitFor(
    () => `${pattern} in:\n${child.text}`,
    () => pattern.test(child.text) || (child.exitCode !== null && child.ended.then(() => Promise.reject(new Error(child.text)))),
    90_000,
  );
  return child;
}

/** A machine with a home of its own. The hub is one that shares the test's namespaces. */
export class Host {
  services = {};
  enter = [];

  constructor(cluster, name, env = {}) {
    Object.assign(this, { cluster, name, home: join(cluster.root, "hosts", name, "fleet") });
    this.env = { ...cluster.outside, HOME: join(this.home, "..", "user"), FLEET_HOME: this.home, FLEET_HOST: name, ...env };
    for (const folder of [this.home, this.env.HOME]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(this.home, "fleet.yaml"), readFileSync(cluster.configFile));
  }

  /** Gives it its own network, processes and mounts, in which the `hidden` folders are empty. */
  async boot(number, hidden) {
    const { port, path } = this.cluster.puppetLine;
    const init = `ip link set lo up; while [ "$1" != -- ]; do mount -t tmpfs none "$1"; shift; done; shift; exec "$@"`;
    const namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"];
    const command = ["unshare", ...namespaces, "sh", "-ec", init, "sh", ...hidden, "--", ...relay({ host: "127.0.0.1", port }, { path })];
    this.machine = launch(command, {}, /ready/);
    await this.machine.ready;
    const pid = readFileSync(`/proc/${this.machine.pid}/task/${this.machine.pid}/children`, "utf8").trim();
    this.enter = ["nsenter", "--target", pid, "--net", "--pid", "--mount"];
    this.address = `10.77.0.${number}`;
    Object.assign(this.env, { FLEET_LISTEN: this.address });
    ip(`link add name ${this.name} type veth peer name eth0 netns ${pid}`);
    ip(`link set dev ${this.name} master hub up`);
    await this.command(["sh", "-ec", `ip address add ${this.address}/24 dev eth0; ip link set eth0 up; echo up`], /^up/);
    return this;
  }

  /** Runs a command there, and gives its process once that has printed the pattern. */
  async command(words, pattern, env, service) {
    const child = launch([...this.enter, ...words], { ...this.env, ...env }, pattern);
    if (service) this.services[service] = child;
    await child.ready;
    return child;
  }

  fleet(args, ...rest) {
    return this.command([process.execPath, this.cluster.bin, ...args], ...rest);
  }

  run(service, env) {
    return this.fleet(["run", service], /"msg":"ready"/, { ...this.cluster.logins[service], ...env }, service);
  }

  /** Its packets are dropped, and nobody is told. */
  cut() {
    ip(`link set dev ${this.name} nomaster`);
  }

  heal() {
    ip(`link set dev ${this.name} master hub`);
  }

  /** As by a power cut: no connection is closed. */
  die() {
    this.cut();
    this.machine.kill("SIGKILL");
  }

  async stop() {
    const all = [...Object.values(this.services), ...(this.machine ? [this.machine] : [])];
    for (const child of this.machine ? [this.machine] : all) child.kill("SIGKILL");
    await Promise.all(all.map(({ ended }) => ended));
  }
}
