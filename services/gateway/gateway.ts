import type { Hono } from "hono";
import type { Person } from "../../shared/protocol/names.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Catalogue } from "./catalogue.ts";

/** What the routes work with. */
export interface Gateway extends Runtime {
  env: NodeJS.ProcessEnv;
  catalogue: Catalogue;
  token: string;
  /** The holder of the home's token. */
  owner: Omit<Person, "surface">;
  /** Resolves once NATS enforces the guests on disk. */
  reloadGuests(): Promise<void>;
}

export interface Authenticated {
  Variables: { person: Person };
}

export type Api = Hono<Authenticated>;
