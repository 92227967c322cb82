import { readFileSync } from "node:fs";
import { type ClientRequest, type IncomingMessage, request, type RequestOptions } from "node:http";
import { connect } from "node:net";
import type { Refusal } from "../../shared/protocol/refusal.ts";
import type { Home } from "../../shared/runtime/home.ts";
import { isAlive, liveSupervision, tokenFile } from "../../shared/runtime/supervision.ts";
import type { Context } from "./context.ts";

export interface Endpoint {
  token: string;
  request(options: RequestOptions, answered: (response: IncomingMessage) => void): ClientRequest;
}

interface Found {
  /** Undefined while the gateway is away. */
  endpoint?: Endpoint;
  /** What to say if it never answers. */
  silence: string;
}

function ownGateway(home: Home): Found | Refusal {
  const supervision = liveSupervision(home);
  if (!supervision)
    return { refused: "not-running", message: `Fleet is not running in ${home.root}. Start it with \`fleet up --detach\`.` };
  const gateway = supervision.processes.find(({ service }) => service === "gateway");
  const silence = `The gateway does not answer (${gateway?.problem ?? "it is starting"}). See ${home.path("logs", "gateway.log")}`;
  // While the gateway is away, another program could have its port, and must not be sent the token.
  if (gateway?.state !== "running" || !isAlive(gateway.process!)) return { silence };
  const [host, port] = ["127.0.0.1", supervision.ports.gateway];
  const endpoint: Endpoint = {
    token: readFileSync(tokenFile(home), "utf8").trim(),
    request: (options, answered) => request({ ...options, host, port, createConnection: () => connect(port, host) }, answered),
  };
  return { endpoint, silence };
}

function teamGateway(written: string, token: string | undefined): Found | Refusal {
  const url = URL.parse(written);
  const loopback = url?.protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(url.hostname);
  if (!url || !(url.protocol === "https:" || loopback)) {
    return {
      refused: "invalid-input",
      message: `FLEET_URL is "${written}". Use an https:// URL, so that the token is not sent in the clear.`,
    };
  }
  if (!token) return { refused: "unauthenticated", message: "FLEET_URL is set, so set FLEET_TOKEN to that gateway's token too." };
  const send = loopback ? request : process.getBuiltinModule("node:https").request;
  return {
    endpoint: { token, request: (options, answered) => send(url, { ...options, agent: false }, answered) },
    silence: `The gateway at ${url.origin} does not answer. Check FLEET_URL.`,
  };
}

/** The gateway that FLEET_URL names, or else the home's own. */
export const findGateway = ({ home, env }: Pick<Context, "home"> & Partial<Context>): Found | Refusal =>
  env?.FLEET_URL ? teamGateway(env.FLEET_URL, env.FLEET_TOKEN?.trim()) : ownGateway(home);
