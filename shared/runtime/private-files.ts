import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { writeFileSync } from "atomically";
import type { Home } from "./home.ts";
import { readIfPresent } from "./supervision.ts";

/** An outside agent's NATS login. */
export interface Guest {
  name: string;
  password: string;
  createdAt: number;
}

export const newSecret = (): string => `f${randomBytes(24).toString("hex")}`;

/** Replaces a file as a whole, readable by its owner alone. */
export function writePrivate(file: string, text: string, { fsync = true } = {}): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, text, { mode: 0o600, fsync });
}

const guestsFile = (home: Home): string => home.path("secrets", "guests.json");

export const readGuests = (home: Home): Guest[] => JSON.parse(readIfPresent(guestsFile(home)) ?? "[]") as Guest[];
export const writeGuests = (home: Home, guests: Guest[]): void => writePrivate(guestsFile(home), JSON.stringify(guests, null, 2));
