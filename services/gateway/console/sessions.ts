import { LRUCache } from "lru-cache";
import type { Home } from "../../../shared/runtime/home.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import { newSecret, writePrivate } from "../../../shared/runtime/private-files.ts";
import { readIfPresent } from "../../../shared/runtime/supervision.ts";

export const LINK_MINUTES = 5;
const SESSION_MS = 7 * 24 * 3600_000;

const hashOf = (secret: string): string => digest(secret, 64);

/** Who is signed in to the console. Sessions are stored as hashes, and outlive the gateway's process. */
export class Sessions {
  private readonly codes = new LRUCache<string, true>({ max: 100, ttl: LINK_MINUTES * 60_000 });

  constructor(private readonly home: Home) {}

  /** A code that starts one session. */
  invite(): string {
    const code = newSecret();
    this.codes.set(hashOf(code), true);
    return code;
  }

  /** Undefined when the code is unknown, used or too old. */
  start(code: string): string | undefined {
    if (!this.codes.has(hashOf(code))) return undefined;
    this.codes.delete(hashOf(code));
    const session = newSecret();
    this.write(this.read().set(hashOf(session), Date.now() + SESSION_MS));
    return session;
  }

  has(session: string): boolean {
    return this.read().has(hashOf(session));
  }

  end(session: string): void {
    const sessions = this.read();
    if (sessions.delete(hashOf(session))) this.write(sessions);
  }

  private get file(): string {
    return this.home.path("secrets", "console-sessions.json");
  }

  private read(): Map<string, number> {
    const stored = JSON.parse(readIfPresent(this.file) ?? "[]") as [string, number][];
    return new Map(stored.filter(([, endsAt]) => endsAt > Date.now()));
  }

  private write(sessions: Map<string, number>): void {
    writePrivate(this.file, JSON.stringify([...sessions]));
  }
}
