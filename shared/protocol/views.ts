import type { z } from "zod";
import { Mission } from "./mission.ts";
import { Arbitration, InboxItem, Request } from "./request.ts";
import { Project, Sortie } from "./sortie.ts";
import type { ServiceName } from "./subjects.ts";
import { Budget } from "./usage.ts";

/** The latest state of something, derived from a ledger. Only `owner` writes it, and rebuilds it when it is damaged. */
export interface ViewKind<T> {
  name: string;
  owner: ServiceName;
  schema: z.ZodType<T>;
}

const view = <T>(name: string, owner: ServiceName, schema: z.ZodType<T>): ViewKind<T> => ({ name, owner, schema });

export const VIEWS = {
  mission: view("mission", "operator", Mission),
  project: view("project", "captain", Project),
  /** Keyed by `sortieKey`. */
  sortie: view("sortie", "captain", Sortie),
  request: view("request", "council", Request),
  /** Open requests only, so that listing them does not grow with history. */
  inbox: view("inbox", "council", InboxItem),
  arbitration: view("arbitration", "council", Arbitration),
  /** Keyed by mission. */
  budget: view("budget", "council", Budget),
};

export const sortieKey = (mission: string, project: string): string => `${mission}.${project}`;
