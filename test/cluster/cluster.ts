import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../../services/cli/client.ts";
import { quote } from "../harness/turn.ts";
import { TestFleet } from "../harness/test-fleet.ts";
import { Host, launch, relay } from "./hosts.ts";
import { HUB } from "./network.ts";

/** The login of an account that holds nothing of the fleet's. */
export const SPARE = { user: "spare", password: "a-spare-password" };
const NODES = [1, 2, 3];
const REDIS_PASSWORD = "a-password-for-redis";

/** An agent's tools listen on its own host's loopback, so the puppet makes the request. */
async function mcp(method, params = {}) {
  const headers = [...this.server.headers.map(({ name, value }) => `${name}: ${value}`), "accept: application/json, text/event-stream"];
  const command = ["curl", "-sS", "--fail-with-body", ...headers.flatMap((header) => ["-H", header]), "--json", "@-", this.server.url];
  const body = await this.run(command.map(quote).join(" "), JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
  return JSON.parse(/^data: (.+)$/m.exec(body)?.[1] ?? body).result;
}

/** Three NATS servers and a Redis, all with TLS, set up as docs/operations.md says. The fleet's own home is the administrator's. */
export class Cluster {
  hosts = [];
  servers = [];

  static async start({ dist, tls, config }) {
    const fleet = await TestFleet.create({ dist, config });
    const cluster = Object.assign(new Cluster(), { fleet, tls, root: fleet.root, bin: fleet.bin, configFile: fleet.configFile });
    cluster.outside = {
      LANG: "C.UTF-8",
      NODE_EXTRA_CA_CERTS: tls.cert,
      FLEET_NATS_URL: NODES.map((node) => `tls://${HUB}:422${node}`).join(","),
      FLEET_NATS_REPLICAS: "1",
    };
    cluster.puppetLine = { port: Number(fleet.puppets.agent().args[1]), path: join(fleet.root, "puppets.sock") };
    const next = fleet.puppets.next.bind(fleet.puppets);
    fleet.puppets.next = async (...args) => Object.assign(await next(...args), { mcp });
    return cluster;
  }

  async startServers() {
    const { fleet, tls, puppetLine } = this;
    const folder = join(this.root, "servers");
    mkdirSync(folder);
    this.guest = await fleet.json("cluster", "guest", "reviewer");
    const printed = JSON.parse((await fleet.cli("cluster", "config")).stdout);
    printed.accounts.SPARE = { jetstream: "enabled", users: [SPARE] };
    writeFileSync(join(folder, "fleet.conf"), JSON.stringify(printed, null, 2));
    const services = ["operator", "captain", "pod", "council", "gateway"];
    const logins = services.map(async (service) => [service, await fleet.json("cluster", "login", service)]);
    this.logins = Object.fromEntries(await Promise.all(logins));

    for (const node of NODES) {
      const file = join(folder, `nats-${node}.conf`);
      const routes = NODES.map((each) => `nats://127.0.0.1:622${each}`);
      const settings = [
        `server_name: n${node}`,
        `listen: "${HUB}:422${node}"`,
        `tls { cert_file: "${tls.cert}", key_file: "${tls.key}", timeout: 30 }`,
        "authorization { timeout: 30 }",
        `jetstream { store_dir: "${join(folder, `store-${node}`)}" }`,
        `cluster { name: fleet, listen: "127.0.0.1:622${node}", routes: ${JSON.stringify(routes)} }`,
        "include fleet.conf",
      ];
      writeFileSync(file, `${settings.join("\n")}\n`);
      this.servers.push(launch(["nats-server", "-c", file], {}, /metadata leader/));
    }
    const redis = { bind: HUB, port: 0, "tls-port": 6379, "tls-auth-clients": "no", requirepass: REDIS_PASSWORD, dir: folder, save: "" };
    const flags = Object.entries({ ...redis, "tls-cert-file": tls.cert, "tls-key-file": tls.key });
    this.servers.push(
      launch(["redis-server", ...flags.flatMap(([name, value]) => [`--${name}`, `${value}`])], {}, /Ready to accept/),
      launch(relay({ path: puppetLine.path }, { host: "127.0.0.1", port: puppetLine.port }), {}, /ready/),
    );
    await Promise.all(this.servers.map(({ ready }) => ready));

    const FLEET_URL = `https://${HUB}:8443`;
    Object.assign(this.logins.captain, { FLEET_REDIS_URL: `rediss://:${REDIS_PASSWORD}@${HUB}:6379`, GITHUB_TOKEN: "only-for-captains" });
    const listening = { FLEET_LISTEN: HUB, FLEET_GATEWAY_PORT: "8443", FLEET_TLS_CERT_FILE: tls.cert, FLEET_TLS_KEY_FILE: tls.key };
    Object.assign(this.logins.gateway, { FLEET_URL, ...listening });
    Object.assign(fleet.env, { FLEET_URL, FLEET_TOKEN: this.logins.gateway.FLEET_TOKEN, NODE_EXTRA_CA_CERTS: tls.cert });
    fleet.api = new Client({ env: fleet.env, out: { warn() {} } });
  }

  host(name) {
    return this.hosts[this.hosts.push(new Host(this, name)) - 1];
  }

  /** The last lines that each service has printed. */
  describe() {
    return this.hosts
      .flatMap(({ name, services }) => Object.entries(services).map(([service, { text }]) => `${name} ${service}\n${text.slice(-2500)}`))
      .join("\n");
  }

  async stop() {
    await Promise.all(this.hosts.map((host) => host.stop()));
    await Promise.all(this.servers.map((server) => (server.kill("SIGKILL"), server.ended)));
    await this.fleet.stop();
  }
}
