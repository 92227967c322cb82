import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../../shared/runtime/home.ts";
import { type Identity, identify, isAlive } from "../../../shared/runtime/supervision.ts";

/**
 * Makes `self` the one process that runs the home, or gives the live one. Claims are numbered links and the highest wins, so a dead
 * holder is replaced at once, and two that replace it at the same moment cannot both succeed.
 */
export function claimHome(home: Home, self: Identity): Identity {
  const folder = home.path("run", "claims");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const claim = (number: number): string => join(folder, String(number));
  for (;;) {
    const [highest = 0, ...older] = readdirSync(folder)
      .map(Number)
      .filter(Number.isInteger)
      .sort((a, b) => b - a);
    try {
      const holder = highest > 0 ? (JSON.parse(readlinkSync(claim(highest))) as Identity) : undefined;
      if (holder && isAlive(holder)) {
        for (const number of older) rmSync(claim(number), { force: true });
        return holder;
      }
      symlinkSync(JSON.stringify(self), claim(highest + 1));
    } catch (error) {
      if (!["EEXIST", "ENOENT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }
}

/** Keeps `fleet up` out of the home for as long as this process lives. */
export function requireHome(home: Home, otherwise: string): void {
  const { pid } = claimHome(home, identify(process.pid)!);
  if (pid !== process.pid) throw new Error(`Fleet is running in ${home.root} (pid ${pid}). ${otherwise}`);
}
