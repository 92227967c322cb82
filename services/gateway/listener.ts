import { createAdaptorServer, type ServerType } from "@hono/node-server";
import type { Hono } from "hono";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

/** Serves on loopback, unless `fleet run gateway` was given an address, and perhaps a certificate, for a team to reach it by. */
export function listen({ fetch }: Hono, port: number, env: NodeJS.ProcessEnv): ServerType {
  const { FLEET_TLS_CERT_FILE: cert, FLEET_TLS_KEY_FILE: key, FLEET_LISTEN: address = "127.0.0.1" } = env;
  const server =
    cert && key
      ? createAdaptorServer({ fetch, createServer, serverOptions: { cert: readFileSync(cert), key: readFileSync(key) } })
      : createAdaptorServer({ fetch });
  return server.listen(port, address);
}

/** The origin that a request with this `Host` has come to, or undefined if the gateway does not go by that name. */
export function originOf(host: string, env: NodeJS.ProcessEnv): string | undefined {
  const published = env.FLEET_URL ? new URL(env.FLEET_URL) : undefined;
  if (host.toLowerCase() === published?.host) return published.origin;
  return /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host) ? `http://${host}` : undefined;
}
