import { Redis } from "ioredis";
import { once } from "node:events";
import type { Logger } from "pino";

export const LEASE_MS = 3000;
/** A server that is only starting costs a few attempts. */
const FAILURES_PER_WARNING = 30;
const BUSY = "fleet:busy";
const keyOf = (project: string): string => `fleet:lease:${project}`;

/** Takes or extends a lease, and gives its holder. Repeating it after a lost reply gives the same answer. */
const CLAIM = `
local holder = redis.call("GET", KEYS[1])
if holder and holder ~= ARGV[1] then return holder end
redis.call("SET", KEYS[1], ARGV[1], "PX", ARGV[2])
redis.call("SADD", KEYS[2], ARGV[3])
return ARGV[1]`;

const RELEASE = `
if redis.call("GET", KEYS[1]) ~= ARGV[1] then return end
redis.call("DEL", KEYS[1])
if ARGV[3] == "idle" then redis.call("SREM", KEYS[2], ARGV[2]) end`;

/** Elects each project's Captain. It guards nothing: the epoch in the ledger and the fence do that. */
export class Leases {
  private constructor(
    private readonly redis: Redis,
    private readonly instance: string,
  ) {}

  static async connect(url: string, instance: string, log: Logger): Promise<Leases> {
    const redis = new Redis(url, {
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      commandTimeout: 2000,
      retryStrategy: () => 100,
    });
    let failures = 0;
    redis.on("ready", () => (failures = 0));
    redis.on("error", (err) => {
      if (++failures % FAILURES_PER_WARNING === 0)
        log.warn({ err }, "cannot connect to Redis; check FLEET_REDIS_URL and NODE_EXTRA_CA_CERTS");
    });
    while (redis.status !== "ready") await once(redis, "ready").catch(() => undefined);
    return new Leases(redis, instance);
  }

  /** The instance that holds the project's lease after this attempt to take or extend it. */
  async claim(project: string): Promise<string> {
    return (await this.redis.eval(CLAIM, 2, keyOf(project), BUSY, this.instance, LEASE_MS, project)) as string;
  }

  holder(project: string): Promise<string | null> {
    return this.redis.get(keyOf(project));
  }

  /** A project that is not `idle` is taken over by another instance. */
  async release(project: string, idle: boolean): Promise<void> {
    await this.redis.eval(RELEASE, 2, keyOf(project), BUSY, this.instance, project, idle ? "idle" : "busy");
  }

  /** Projects that had a Captain and did not let it go. */
  busy(): Promise<string[]> {
    return this.redis.smembers(BUSY);
  }

  close(): void {
    this.redis.disconnect();
  }
}
