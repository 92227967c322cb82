import { natsAccounts } from "../../../shared/bus/permissions.ts";
import { isAtLeast } from "../../../shared/protocol/versions.ts";
import type { Guest } from "../../../shared/runtime/private-files.ts";
import type { Wiring } from "./environment.ts";
import { versionIn } from "./programs.ts";

/** The server reads JSON. `version` is what `nats-server --version` prints. */
export function natsConfig({ home, ports, credentials }: Wiring, guests: Guest[], version: string): string {
  const accounts = natsAccounts(credentials.nats, guests);
  // Left out, the limit would be a share of the room that was free at the start, however much is freed later.
  const store = { store_dir: home.path("data"), max_file_store: 2 ** 50 };
  // Before 2.10 the server rejects the key, and flushes to disk once a minute.
  const jetstream = { ...store, ...(isAtLeast(versionIn(version), "2.10") && { sync_interval: "always" }) };
  return JSON.stringify({ host: "127.0.0.1", port: ports.nats, jetstream, accounts, authorization: { timeout: 30 } }, null, 2);
}

/** Redis holds only what may be lost, so it writes nothing to disk. */
export const redisConfig = ({ ports, credentials }: Wiring): string =>
  ["bind 127.0.0.1", `port ${ports.redis}`, `requirepass ${credentials.redis}`, 'save ""', "appendonly no", "hz 1", ""].join("\n");
