import { mkdirSync } from "node:fs";
import type { Writable } from "node:stream";
import { createStream } from "rotating-file-stream";
import type { Home } from "../../../shared/runtime/home.ts";

export const logFile = (home: Home, name: string): string => home.path("logs", `${name}.log`);

/** At most 10 MB, with two older files beside it. */
export function openLog(home: Home, name: string): Writable {
  mkdirSync(home.path("logs"), { recursive: true, mode: 0o700 });
  // A full disk must not take the supervisor down with the log.
  return createStream(`${name}.log`, { path: home.path("logs"), size: "10M", rotate: 2, mode: 0o600 }).on("error", () => {});
}
