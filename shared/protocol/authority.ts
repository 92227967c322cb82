import { type Config, isCouncil } from "./config.ts";
import type { Person } from "./names.ts";
import type { NewRequest } from "./request.ts";

export type RequestScope = Pick<NewRequest, "kind" | "project" | "parties">;

/** A ruling needs the fleet's Council or someone on every party's; a budget, any party's; all else, the project's own. */
export function mayDecide(config: Config, person: Person, { kind, project, parties = [project] }: RequestScope): boolean {
  const sitsOn = (each: string): boolean => isCouncil(config, person, each);
  if (kind === "ruling") return isCouncil(config, person) || parties.every(sitsOn);
  return kind === "budget" ? parties.some(sitsOn) : sitsOn(project);
}
