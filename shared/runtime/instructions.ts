import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "./service.ts";

/** A role's instructions: the home's `instructions/<role>.md` if there is one, else Fleet's own. */
export function instructionsFor({ home, installDir }: Pick<Runtime, "home" | "installDir">, role: string): string {
  const own = home.path("instructions", `${role}.md`);
  return new TextDecoder().decode(readFileSync(existsSync(own) ? own : join(installDir, "instructions", `${role}.md`))).trim();
}
