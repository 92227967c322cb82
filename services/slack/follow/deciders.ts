import { type Config, councilOf } from "../../../shared/protocol/config.ts";
import type { InboxItem } from "../../../shared/protocol/request.ts";

export const councilsOf = (config: Config, projects: string[]): string[] => [
  ...new Set(projects.flatMap((each) => councilOf(config, each))),
];

/** Whom to show a request to. The council service has the last word on who may decide it. */
export function decidersOf(
  config: Config,
  { kind, project, parties = [project] }: Pick<InboxItem, "kind" | "project" | "parties">,
): string[] {
  if (kind === "budget") return councilsOf(config, parties);
  if (kind !== "ruling") return councilOf(config, project);
  const onEvery = councilsOf(config, parties).filter((user) => parties.every((party) => councilOf(config, party).includes(user)));
  return [...new Set([...config.council, ...onEvery])];
}
