// How often `verify` runs.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { deliver, land, mergePod, nextTurn, reportPod, startFleet, toFirstTurn } from "../harness/fleet.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet()));

/** Notes each run's files in the project's cache, which outlasts the run. */
const VERIFY = 'echo *.txt >> "$npm_config_cache.runs"; ! test -f bad.txt';
const runsOf = (project) =>
  readFileSync(join(fleet.home, "caches", project, "npm.runs"), "utf8")
    .trim()
    .split("\n");

it("finds the one Pod of eight that breaks verify in seven runs at worst, and merges the rest", async () => {
  fleet.addProject("batch", { planGate: false, verify: VERIFY, maxPods: 8 });
  const names = ["bad", ..."cdefghi"];
  let turn = await toFirstTurn(fleet, "batch");
  for (const name of names) turn = await reportPod(fleet, turn, name);
  await turn.must("merge_agent", { names });
  await fleet.entry(turn.mission, "the merge queue is empty");
  turn = await nextTurn(fleet, turn);

  expect(turn.prompt).toContain("verify failed with bad merged");
  expect(turn.prompt).toContain("Merged: c, d, e, f, g, h, i.");
  expect(runsOf("batch").map((files) => files.replace(/\.txt| /g, ""))).toEqual([
    "badcdefghi",
    "badcde",
    "badc",
    "bad",
    "c",
    "cde",
    "cdefghi",
  ]);
});

it("lands a tree that has passed without another run, unless the command has changed", async () => {
  fleet.addProject("once", { planGate: false, verify: VERIFY });
  const sealed = async (name) => {
    const turn = await mergePod(fleet, await toFirstTurn(fleet, "once"), name);
    await deliver(fleet, turn);
    return turn.mission;
  };
  await land(fleet, await sealed("a"), "once");
  expect(runsOf("once")).toEqual(["a.txt"]);

  const mission = await sealed("b");
  fleet.configure((config) => (config.projects.once.verify += " # stricter"));
  await land(fleet, mission, "once");
  expect(runsOf("once")).toEqual(["a.txt", "a.txt b.txt", "a.txt b.txt"]);
});

it("verifies a tree again once a copied file has changed", async () => {
  const repository = fleet.addProject("copied", { planGate: false, verify: VERIFY, copy: [".env"] });
  writeFileSync(join(repository.path, ".env"), "MODE=old\n");
  const turn = await mergePod(fleet, await toFirstTurn(fleet, "copied"), "a");
  await deliver(fleet, turn);
  writeFileSync(join(repository.path, ".env"), "MODE=new\n");
  await land(fleet, turn.mission, "copied");
  expect(runsOf("copied")).toEqual(["a.txt", "a.txt"]);
});
