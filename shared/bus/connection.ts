import { connect, type ConnectionOptions, type NatsConnection } from "nats";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { causeOf } from "../protocol/refusal.ts";
import { type ServiceName, subjects } from "../protocol/subjects.ts";

export interface Login {
  /** Also the NATS user. */
  service: ServiceName;
  /** One or more servers, with commas between. */
  url: string;
  password?: string;
  /** Whether the servers are someone else's, across a network. */
  outside?: boolean;
}

/** The client would take `tls://` without TLS, and check a server that is given by address against "localhost". */
function tlsFor(servers: string[]): ConnectionOptions {
  if (!servers.some((server) => /^tls:/i.test(server))) return {};
  const hosts = servers.map((server) => new URL(server).hostname.replace(/^\[|\]$/g, ""));
  const check = (_: string, certificate: PeerCertificate): Error | undefined => {
    const problems = hosts.map((host) => checkServerIdentity(host, certificate));
    return problems.every(Boolean) ? problems[0] : undefined;
  };
  return { tls: { checkServerIdentity: check } as ConnectionOptions["tls"] };
}

/** Once connected, it reconnects for ever. A home's own server is waited for; an outside one that refuses is an error. */
export async function connectTo({ service, url, password, outside = false }: Login): Promise<NatsConnection> {
  const servers = url.split(",").map((server) => server.trim());
  try {
    return await connect({
      servers,
      name: service,
      user: service,
      pass: password,
      inboxPrefix: subjects.inbox(service),
      maxReconnectAttempts: -1,
      reconnectTimeWait: 100,
      noAsyncTraces: true,
      ...(outside
        ? { pingInterval: 2000, timeout: 5000, resolve: false, ignoreClusterUpdates: true, ignoreAuthErrorAbort: true }
        : { pingInterval: 10_000, waitOnFirstConnect: true }),
      ...tlsFor(servers),
    });
  } catch (error) {
    if (!outside) throw error;
    throw new Error(
      `Cannot connect to NATS at ${url} as ${service}: ${causeOf(error)}. Check FLEET_NATS_URL and FLEET_NATS_PASSWORD, ` +
        "and name a private certificate authority in NODE_EXTRA_CA_CERTS.",
      { cause: error },
    );
  }
}
