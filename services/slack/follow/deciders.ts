import { mayDecide } from "../../../shared/protocol/authority.ts";
import { type Config, councilOf } from "../../../shared/protocol/config.ts";
import type { InboxItem } from "../../../shared/protocol/request.ts";

/** The fleet's Council and those of these projects; by default, of every project. */
export const councilsOf = (config: Config, projects = Object.keys(config.projects)): string[] => [
  ...new Set([...config.council, ...projects.flatMap((project) => councilOf(config, project))]),
];

/** Whom to show a request to. The council service has the last word on who may decide it. */
export const decidersOf = (config: Config, request: Pick<InboxItem, "kind" | "project" | "parties">): string[] =>
  councilsOf(config).filter((id) => mayDecide(config, { id, name: id, surface: "slack" }, request));
