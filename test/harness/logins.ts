// Connections to a test fleet's own NATS server, closed when the test ends.
import { readFileSync } from "node:fs";
import { connect } from "nats";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { Bus } from "../../shared/bus/bus.ts";
import { Home } from "../../shared/runtime/home.ts";
import { Secrets } from "../../shared/runtime/secrets.ts";
import { liveSupervision } from "../../shared/runtime/supervision.ts";

export const portsOf = (fleet) => liveSupervision(new Home(fleet.home)).ports;

/** The bus as one of the services has it, for calls that no command makes. */
export async function connectAs(fleet, service) {
  const { nats } = JSON.parse(readFileSync(`${fleet.home}/secrets/servers.json`, "utf8"));
  const url = `127.0.0.1:${portsOf(fleet).nats}`;
  const bus = await Bus.connect({ service, url, password: nats[service], log: pino({ enabled: false }), secrets: new Secrets() });
  onTestFinished(() => bus.close());
  return bus;
}

/** An outside agent with a new login and a plain client. A string is sent as it is. */
export async function connectGuest(fleet, name) {
  const { url, user, password, inboxPrefix } = await fleet.json("token", "create", name);
  const client = await connect({ servers: url, user, pass: password, inboxPrefix, reconnect: false });
  onTestFinished(() => client.close());
  const request = async (subject, body) =>
    (await client.request(subject, typeof body === "string" ? body : JSON.stringify(body), { timeout: 20_000 })).json();
  return {
    client,
    /** Gives the seq. */
    post: async (kind, id, payload) => (await request(`fleet.${kind}.${id}.guest.${name}`, payload)).seq,
    history: (query) => request(`fleet.history.${name}`, query),
  };
}
