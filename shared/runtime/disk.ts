import { statfsSync } from "node:fs";
import type { Home } from "./home.ts";

/** The largest message. */
const LEAST_ROOM = 1024 * 1024;

/** What to tell a person if the disk under the home's own NATS is full. */
export function fullDisk(home: Home): string | undefined {
  const folder = home.path("data");
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize >= LEAST_ROOM) return undefined;
  return `The disk that holds ${folder} is full, so Fleet can store nothing. Free some space, and it goes on by itself.`;
}
