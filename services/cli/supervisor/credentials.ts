import { SERVICES, type ServiceName } from "../../../shared/protocol/subjects.ts";
import type { Home } from "../../../shared/runtime/home.ts";
import { newSecret, writePrivate } from "../../../shared/runtime/private-files.ts";
import { readIfPresent, tokenFile } from "../../../shared/runtime/supervision.ts";

export interface Credentials {
  token: string;
  redis: string;
  nats: Record<ServiceName, string>;
}

function ensureFile(file: string, text: string): string {
  const stored = readIfPresent(file)?.trim();
  if (!stored) writePrivate(file, text);
  return stored || text;
}

/** The home's own secrets, made on first use. */
export function ensureCredentials(home: Home): Credentials {
  const fresh = { redis: newSecret(), nats: Object.fromEntries(SERVICES.map((service) => [service, newSecret()])) };
  const servers = JSON.parse(ensureFile(home.path("secrets", "servers.json"), JSON.stringify(fresh, null, 2))) as Credentials;
  return { ...servers, token: ensureFile(tokenFile(home), newSecret()) };
}
