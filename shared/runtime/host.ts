import { hostname } from "node:os";
import { Name } from "../protocol/names.ts";
import type { Home } from "./home.ts";
import { digest } from "./ids.ts";

/** Ledgers record each Pod's host. A fleet on one machine has a fixed name, so its home can move and its machine be renamed. */
export function hostName(home: Home, clustered: boolean, chosen: string | undefined): string {
  if (!clustered) return "local";
  const machine = /[a-z0-9][\w-]{0,39}/i.exec(hostname())?.[0] ?? "host";
  const parsed = Name.safeParse(chosen || `${machine}-${digest(`${hostname()}:${home.root}`, 4)}`);
  if (!parsed.success) throw new Error(`FLEET_HOST is "${chosen}": ${parsed.error.issues[0]!.message}.`);
  if (parsed.data === "any") throw new Error('FLEET_HOST cannot be "any", which addresses every host. Choose another name.');
  return parsed.data;
}
