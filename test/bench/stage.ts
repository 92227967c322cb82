import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import getPort from "get-port";
import { connect } from "nats";
import { Home } from "../../shared/runtime/home.ts";
import { liveSupervision } from "../../shared/runtime/supervision.ts";
import { TestFleet } from "../harness/test-fleet.ts";
import { now } from "./measure.ts";

export const DIST = process.env.FLEET_BENCH_DIST ?? fileURLToPath(new URL("../../dist", import.meta.url));

const sourceFiles = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`src/part${n % 60}/file${n}.js`, `export const value = ${n};\n`.repeat(20 + (n % 80))]),
  );

export const REPOSITORIES = { small: sourceFiles(20), large: sourceFiles(3100) };

/** What one group of measurements has started. */
export class Stage {
  #undo = [];

  defer(step) {
    this.#undo.push(step);
  }

  async clear() {
    for (const step of this.#undo.splice(0).toReversed()) await step();
  }

  async fleet({ config, env } = {}) {
    const fleet = await TestFleet.create({ dist: DIST, config: { budget: { turns: 1e6 }, ...config }, env });
    this.defer(() => fleet.stop());
    await fleet.up();
    return fleet;
  }

  async connect(options) {
    const client = await connect({ noAsyncTraces: true, ...options });
    this.defer(() => client.close());
    return client;
  }

  async guest(fleet) {
    const { url, user, password, inboxPrefix } = await fleet.json("token", "create", "bench");
    return this.connect({ servers: url, user, pass: password, inboxPrefix });
  }

  /** A service's own login, which the limit on outside agents' posts does not hold back. */
  service(fleet, user) {
    const { nats } = JSON.parse(readFileSync(join(fleet.home, "secrets/servers.json"), "utf8"));
    const { ports } = liveSupervision(new Home(fleet.home));
    return this.connect({ servers: `127.0.0.1:${ports.nats}`, user, pass: nats[user], inboxPrefix: `_INBOX.${user}` });
  }

  stopLater(child) {
    this.defer(() => child.kill() && once(child, "exit"));
    return child;
  }

  /** Starts one of the baseline programs beside this file, and waits until it is ready. */
  async peer(file, ...args) {
    const child = this.stopLater(fork(fileURLToPath(new URL(file, import.meta.url)), args, { execArgv: [] }));
    await once(child, "message");
    return child;
  }

  /** A NATS server with one stream on `bare.>` and nothing of Fleet's. Gives its address. */
  async bareNats(folder) {
    const port = await getPort({ host: "127.0.0.1" });
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    this.stopLater(
      spawn("nats-server", ["-a", "127.0.0.1", "-p", String(port), "-js", "-sd", join(folder, "bare")], { env, stdio: "ignore" }),
    );
    const servers = `127.0.0.1:${port}`;
    const client = await this.connect({ servers, waitOnFirstConnect: true, reconnectTimeWait: 50, maxReconnectAttempts: 100 });
    await (await client.jetstreamManager()).streams.add({ name: "BARE", subjects: ["bare.>"] });
    return servers;
  }

  /** Gives the function that times one JetStream hop to a consumer in another process. */
  async hop(folder) {
    const servers = await this.bareNats(folder);
    const [client, consumer] = [await this.connect({ servers }), await this.peer("bare-consumer.mjs", servers)];
    return async () => {
      const start = now();
      client.publish("bare.hop", '{"text":"hello"}');
      const [received] = await once(consumer, "message");
      return received - start;
    };
  }
}
