import { digest } from "./ids.ts";

const SHORTEST = 8;
const PREFIX = 4;
const MASK = "[redacted]";
const SECRET_NAME = /TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|PRIVATE|(^|_)(API_?)?KEY($|_)|_AUTH$/i;

/** Lets a service recognise a secret that it must not hold. */
export interface Fingerprint {
  prefix: string;
  length: number;
  hash: string;
}

export const fingerprint = (value: string): Fingerprint => ({
  prefix: value.slice(0, PREFIX),
  length: value.length,
  hash: digest(value, 32),
});

/** The values of variables whose names say that they are secret. */
export const secretValues = (env: Record<string, string | undefined>): string[] =>
  Object.entries(env).flatMap(([name, value]) => (value && value.length >= SHORTEST && SECRET_NAME.test(name) ? [value] : []));

/** Every secret that this process knows of, for redaction by value. */
export class Secrets {
  private prints: Fingerprint[] = [];

  /** Values too short to tell from ordinary text are ignored. */
  add(...values: string[]): void {
    this.recognise(...values.filter((value) => value.length >= SHORTEST).map(fingerprint));
  }

  recognise(...prints: Fingerprint[]): void {
    const fresh = prints.filter(({ hash }) => !this.prints.some((known) => known.hash === hash));
    // Longest first, so that a secret that contains another is hidden whole.
    if (fresh.length > 0) this.prints = [...this.prints, ...fresh].sort((a, b) => b.length - a.length);
  }

  redact(text: string): string {
    for (const { prefix, length, hash } of this.prints) {
      for (let at = text.indexOf(prefix); at !== -1; at = text.indexOf(prefix, at + 1)) {
        if (digest(text.slice(at, at + length), 32) === hash) text = text.slice(0, at) + MASK + text.slice(at + length);
      }
    }
    return text;
  }

  foundIn(text: string): boolean {
    return this.redact(text) !== text;
  }

  /** Redacts every string in a JSON value. */
  redactAll<T>(value: T): T {
    if (value === undefined || this.prints.length === 0) return value;
    return JSON.parse(JSON.stringify(value, (_key, each: unknown) => (typeof each === "string" ? this.redact(each) : each))) as T;
  }
}
