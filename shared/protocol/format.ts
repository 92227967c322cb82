import { FORMAT } from "./subjects.ts";

/** Throws for data that a later release wrote. `what` names the data. */
export function requireKnownFormat(format: number, what = "This data"): void {
  if (format > FORMAT) throw new Error(`${what} has format ${format}, and this release reads up to ${FORMAT}. Upgrade Fleet to open it.`);
}
