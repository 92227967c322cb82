// Ways to harm a test's own fleet, and to read what it has stored.
import { createWriteStream, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect } from "nats";
import { Child } from "../../services/cli/supervisor/child.ts";
import { Home } from "../../shared/runtime/home.ts";
import { isAlive, liveSupervision } from "../../shared/runtime/supervision.ts";
import { processesIn } from "./processes.ts";
import { waitFor } from "./wait.ts";

export const supervisionOf = (fleet) => liveSupervision(new Home(fleet.home));

/** The pid of a service or server, if it is ready. */
export function pidOf(fleet, service) {
  const record = supervisionOf(fleet)?.processes.find((each) => each.service === service);
  return record?.state === "running" && isAlive(record.process) ? record.process.pid : undefined;
}

/** False if the process had ended already. */
export function signal(pid, name) {
  try {
    return process.kill(pid, name);
  } catch (error) {
    if (error.code === "ESRCH") return false;
    throw error;
  }
}

/** Kills a service or server, and waits until the supervisor has another one ready. */
export async function crash(fleet, service) {
  const pid = await waitFor(`${service} to run`, () => pidOf(fleet, service));
  process.kill(pid, "SIGKILL");
  await waitFor(`${service} to be back`, () => ![pid, undefined].includes(pidOf(fleet, service)));
}

/** Kills the supervisor and every process in the home. All are frozen first, so that none sees another go. */
export async function killEverything(fleet) {
  const pids = [supervisionOf(fleet).supervisor.pid, ...processesIn(fleet.home).map(({ pid }) => pid)];
  for (const name of ["SIGSTOP", "SIGKILL"]) for (const pid of pids) signal(pid, name);
  await waitFor("the supervisor to end", () => !supervisionOf(fleet));
}

/** The environment that the fleet's supervisor gave to a service. */
export async function environmentOf(fleet, service) {
  const pid = await waitFor(`${service} to run`, () => pidOf(fleet, service));
  const pairs = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").filter(Boolean);
  return Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s)).filter(([name]) => !name.startsWith("NODE_CHANNEL")));
}

/** Waits until the gateway reaches NATS and every service. */
export const reconnected = (fleet) =>
  waitFor("readiness", async () => (await fetch(`http://127.0.0.1:${supervisionOf(fleet).ports.gateway}/readyz`)).ok);

/** A second captain process in the same home, which is restarted like the first until `stop()`. */
export async function startStandby(fleet) {
  const env = await environmentOf(fleet, "captain");
  const standby = new Child({
    name: "standby",
    command: [process.execPath, join(dirname(fleet.bin), "captain.mjs")],
    cwd: fleet.home,
    env: () => env,
    log: createWriteStream(join(fleet.home, "logs", "standby.log"), { flags: "a" }),
  });
  await standby.start();
  return standby;
}

/** A connection to the fleet's NATS with the captain service's login. */
export async function connectAsCaptain(fleet) {
  const { FLEET_NATS_URL, FLEET_NATS_PASSWORD } = await environmentOf(fleet, "captain");
  return connect({ servers: FLEET_NATS_URL, user: "captain", pass: FLEET_NATS_PASSWORD, inboxPrefix: "_INBOX.captain" });
}

/** Every record of a stream, with its `seq` and the `tokens` of its subject. */
export async function readStream(connection, stream) {
  const { messages } = (await (await connection.jetstreamManager()).streams.info(stream)).state;
  const records = [];
  if (messages === 0) return records;
  for await (const message of await (await connection.jetstream().consumers.get(stream)).consume()) {
    records.push({ ...message.json(), seq: message.seq, tokens: message.subject.split(".") });
    if (message.info.pending === 0) break;
  }
  return records;
}
