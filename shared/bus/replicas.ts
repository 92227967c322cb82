import { isAtLeast } from "../protocol/versions.ts";

/** Before 2.9.21, two racing appends to a replicated stream can both pass. Before this, a crash can lose acknowledged writes. */
const SAFE_TO_REPLICATE = "2.10.23";

interface Server {
  version: string;
  /** The name of its cluster, if it is in one. */
  cluster?: string;
}

/** Throws if this server cannot be trusted with that many copies of a ledger. */
export function requireSafe({ version }: Server, replicas: number, wayOut: string): void {
  if (replicas === 1 || isAtLeast(version, SAFE_TO_REPLICATE)) return;
  throw new Error(
    `nats-server ${version} is not safe with ${replicas} replicas: it can accept two Captains' writes, or lose acknowledged ones. ` +
      `Upgrade every server to ${SAFE_TO_REPLICATE} or later, or ${wayOut}.`,
  );
}

/** How many copies of each stream to keep. `asked` is FLEET_NATS_REPLICAS. */
export function chooseReplicas(server: Server, asked: string | undefined): number {
  const replicas = Number(asked?.trim() || (server.cluster ? 3 : 1));
  if (![1, 3, 5].includes(replicas)) throw new Error(`FLEET_NATS_REPLICAS is "${asked}". Set it to 1, 3 or 5.`);
  if (replicas > 1 && !server.cluster) throw new Error(`FLEET_NATS_REPLICAS is ${replicas}, but the NATS server is in no cluster.`);
  requireSafe(server, replicas, "set FLEET_NATS_REPLICAS=1 to keep a single copy");
  return replicas;
}
