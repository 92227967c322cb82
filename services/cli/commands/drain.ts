import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { PodSpec } from "../../../shared/protocol/calls.ts";
import type { Home } from "../../../shared/runtime/home.ts";
import { liveSupervision, readIfPresent } from "../../../shared/runtime/supervision.ts";
import type { Context } from "../context.ts";

/** Read from the pod service's own records, as a Pod host has no token for the gateway. */
const podsOf = (home: Home): Pick<PodSpec, "mission" | "project" | "name">[] =>
  readdirSync(home.path("slots"))
    .filter((file) => file.endsWith(".json"))
    .map((file) => JSON.parse(readIfPresent(home.path("slots", file)) ?? "{}") as { pod?: PodSpec | null; kept?: string | null })
    .flatMap(({ pod, kept }) => (pod && !kept ? [{ mission: pod.mission, project: pod.project, name: pod.name }] : []));

export async function drain({ home, out }: Context, { wait, undo }: { wait?: boolean; undo?: boolean }): Promise<void> {
  if (liveSupervision(home))
    throw new Error("A fleet on one machine has no other host for its Pods. `fleet down` stops it, and loses nothing.");
  if (!existsSync(home.path("slots")))
    throw new Error(`No pod service has run in ${home.root}. Run this on a Pod host, with its FLEET_HOME.`);
  if (undo) {
    rmSync(home.path("draining"), { force: true });
    return out.result({ draining: false, pods: podsOf(home) }, "This host takes Pods again.");
  }
  writeFileSync(home.path("draining"), "");
  while (wait && podsOf(home).length > 0) await delay(1000);
  const pods = podsOf(home);
  out.result({ draining: true, pods }, () => {
    out.line("This host takes no new Pods.");
    const rows = pods.map(({ mission, project, name }) => [name, project, mission]);
    out.table(["STILL HERE", "PROJECT", "MISSION"], rows, "None is left, so it can be stopped.");
  });
}
