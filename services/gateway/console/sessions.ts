import { LRUCache } from "lru-cache";
import { digest } from "../../../shared/runtime/ids.ts";
import { newSecret, writePrivate } from "../../../shared/runtime/private-files.ts";
import { readIfPresent } from "../../../shared/runtime/supervision.ts";
import type { Gateway } from "../gateway.ts";

export const LINK_MINUTES = 5;
const SESSION_MS = 7 * 24 * 3600_000;

/** Who is signed in to the console. Sessions are stored as hashes, and outlive the gateway's process. */
export class Sessions {
  private readonly codes = new LRUCache<string, true>({ max: 100, ttl: LINK_MINUTES * 60_000 });

  constructor(private readonly gateway: Pick<Gateway, "home" | "token">) {}

  /** A code that starts one session. */
  invite(): string {
    const code = newSecret();
    this.codes.set(this.hashOf(code), true);
    return code;
  }

  /** Undefined when the code is unknown, used or too old. */
  start(code: string): string | undefined {
    if (!this.codes.has(this.hashOf(code))) return undefined;
    this.codes.delete(this.hashOf(code));
    const session = newSecret();
    this.write(this.read().set(this.hashOf(session), Date.now() + SESSION_MS));
    return session;
  }

  has(session: string): boolean {
    return this.read().has(this.hashOf(session));
  }

  end(session: string): void {
    const sessions = this.read();
    if (sessions.delete(this.hashOf(session))) this.write(sessions);
  }

  /** With the token in it, so that changing the token ends every session. */
  private hashOf(secret: string): string {
    return digest(`${this.gateway.token} ${secret}`, 64);
  }

  private get file(): string {
    return this.gateway.home.path("secrets", "console-sessions.json");
  }

  private read(): Map<string, number> {
    const stored = JSON.parse(readIfPresent(this.file) ?? "[]") as [string, number][];
    return new Map(stored.filter(([, endsAt]) => endsAt > Date.now()));
  }

  private write(sessions: Map<string, number>): void {
    writePrivate(this.file, JSON.stringify([...sessions]));
  }
}
