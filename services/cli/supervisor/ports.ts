import { randomInt } from "node:crypto";
import getPort from "get-port";
import type { Supervision } from "../../../shared/runtime/supervision.ts";

/** Below the range that outgoing connections draw from, so that none of them takes a port while its server restarts. */
const candidates = (): number[] => Array.from({ length: 20 }, () => randomInt(20_000, 32_000));

const free = (preferred: number | undefined): Promise<number> =>
  getPort({ host: "127.0.0.1", port: [...(preferred ? [preferred] : []), ...candidates()] });

/** Keeps the last run's ports where they are free, so that outside agents' logins go on working. */
export const choosePorts = async (last: Supervision["ports"] | undefined, gateway: number): Promise<Supervision["ports"]> => ({
  nats: await free(last?.nats),
  redis: await free(last?.redis),
  gateway: gateway || (await free(last?.gateway)),
});
