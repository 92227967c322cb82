import { readFileSync } from "node:fs";
import type { Home } from "./home.ts";

/** A pid alone may have passed to another program since it was written down. */
export interface Identity {
  pid: number;
  started: string;
}

export interface ProcessRecord {
  service: string;
  state: "starting" | "running" | "restarting" | "stopped";
  restarts: number;
  process?: Identity;
  /** Why it last ended. */
  problem?: string;
}

/** What a home's supervisor writes down for the commands and for its successor. */
export interface Supervision {
  supervisor: Identity;
  ready: boolean;
  ports: { nats: number; redis: number; gateway: number };
  processes: ProcessRecord[];
}

export const supervisionFile = (home: Home): string => home.path("run", "supervisor.json");
export const tokenFile = (home: Home): string => home.path("secrets", "token");

export function readIfPresent(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Undefined when no such process runs. */
export function identify(pid: number): Identity | undefined {
  if (process.platform !== "linux") {
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    const started = spawnSync("ps", ["-o", "lstart=", "-p", String(pid)], { encoding: "utf8", env: { LC_ALL: "C" } }).stdout.trim();
    return started ? { pid, started } : undefined;
  }
  const fields = readIfPresent(`/proc/${pid}/stat`)?.split(") ").at(-1)!.split(" ");
  return fields && fields[0] !== "Z" ? { pid, started: fields[19]! } : undefined;
}

export const isAlive = ({ pid, started }: Identity): boolean => identify(pid)?.started === started;

/** The record of the last supervisor, running or not. */
export function lastSupervision(home: Home): Supervision | undefined {
  const text = readIfPresent(supervisionFile(home));
  return text ? (JSON.parse(text) as Supervision) : undefined;
}

export function liveSupervision(home: Home): Supervision | undefined {
  const last = lastSupervision(home);
  return last && isAlive(last.supervisor) ? last : undefined;
}

export const runningProcesses = (
  supervision: Supervision | undefined,
): { service: string; pid: number; state: string; restarts: number }[] =>
  (supervision?.processes ?? []).flatMap(({ service, state, restarts, process }) =>
    process && isAlive(process) ? [{ service, pid: process.pid, state, restarts }] : [],
  );
