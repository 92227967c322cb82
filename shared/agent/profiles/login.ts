import { realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { digest, randomId } from "../../runtime/ids.ts";
import type { Secrets } from "../../runtime/secrets.ts";
import { placeFile, placeFolder, readPlaced } from "../sandbox/own-files.ts";
import { textOf } from "../sandbox/paths.ts";

const RENEWED = /token$|^(access|refresh)$|expir|^last_refresh$/i;
const SECRET = /token$|key$|secret|^(access|refresh)$/i;

export interface LoginFile {
  /** The person's own. */
  source: string;
  /** Its place in the private home. */
  path: string;
}

/** Parses a login, passing each named text or number through `visit`. */
function parse(text: string, visit: (name: string, value: unknown) => unknown): unknown {
  try {
    return JSON.parse(text, (name, value: unknown) => (typeof value === "object" ? value : visit(name, value)));
  } catch {
    return undefined;
  }
}

function isRenewal(before: string, after: string): boolean {
  const [old, now] = [before, after].map((text) => parse(text, (name, value) => (RENEWED.test(name) && value ? true : value)));
  return now !== undefined && isDeepStrictEqual(old, now);
}

/**
 * Keeps a private home's copy of a login in step with the person's. Renewing an OAuth token spends the old one, so a renewal
 * is carried back, or the person would be logged out. Nothing but renewed tokens is: the copy is in an agent's hands.
 */
export function syncLogin({ source, path }: LoginFile, privateHome: string, secrets: Secrets): void {
  const record = join(dirname(privateHome), "login-digest");
  const theirs = textOf(source);
  const copy = readPlaced(privateHome, path);
  if (theirs === undefined) {
    if (textOf(record) === undefined) return;
    placeFolder(privateHome, dirname(path));
    for (const file of [join(privateHome, path), record]) rmSync(file, { force: true, recursive: true });
    return;
  }
  const unchanged = textOf(record) === digest(theirs, 32);
  const renewed = unchanged && copy !== undefined && copy !== theirs && isRenewal(theirs, copy);
  const current = renewed ? copy : theirs;
  if (renewed) {
    const draft = `${realpathSync(source)}.${randomId()}`;
    writeFileSync(draft, copy, { mode: 0o600 });
    renameSync(draft, realpathSync(source));
  } else if (!unchanged || copy === undefined) placeFile(privateHome, path, theirs);
  if (renewed || !unchanged) writeFileSync(record, digest(current, 32));
  for (const text of [current, copy ?? ""])
    parse(text, (name, value) => typeof value === "string" && SECRET.test(name) && secrets.add(value));
}
