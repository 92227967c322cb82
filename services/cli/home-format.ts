import { requireKnownFormat } from "../../shared/protocol/format.ts";
import { FORMAT } from "../../shared/protocol/subjects.ts";
import type { Home } from "../../shared/runtime/home.ts";
import { writePrivate } from "../../shared/runtime/private-files.ts";
import { readIfPresent } from "../../shared/runtime/supervision.ts";

const formatOf = (home: Home): number => Number(readIfPresent(home.path("format")) ?? 0);

/** Throws, before anything has touched it, for a home that a later release has used. */
export const checkFormat = (home: Home, what = `The home ${home.root}`): void => requireKnownFormat(formatOf(home), what);

export function stampFormat(home: Home): void {
  if (formatOf(home) !== FORMAT) writePrivate(home.path("format"), `${FORMAT}\n`);
}
