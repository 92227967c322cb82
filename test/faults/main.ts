// `npm run test:faults`. docs/recovery.md describes the method.
import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { buildWithTripwire, MUTANTS } from "./build.ts";
import { CONTROLS, runControl } from "./controls.ts";
import { report } from "./report.ts";
import { run } from "./run.ts";
import { Tally } from "./saboteur.ts";

function whole(text) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

const { seed, count, fleets, mutant, controls } = new Command("npm run test:faults --")
  .option("--seed <number>", "chooses the missions and the faults", whole, randomInt(1_000_000))
  .option("--count <number>", "faults in all", whole, 100)
  .option("--fleets <number>", "runs side by side, which share the count", whole, 2)
  .addOption(new Option("--mutant <name>", "run the campaign with a safeguard taken out").choices(Object.keys(MUTANTS)))
  .option("--no-controls", "skip the proof that the checker fails on each mutant")
  .parse()
  .opts();

const folder = mkdtempSync(join(tmpdir(), "fleet-faults-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => process.exit(1));
const shipped = join(folder, "shipped");
execFileSync(process.execPath, ["scripts/build.js", shipped], { stdio: "inherit" });
const build = (name) => buildWithTripwire(shipped, mkdtempSync(join(folder, "build-")), name);
let failed = false;

if (controls) {
  const prove = async ([name, control]) => {
    const breach = await runControl(await build(name), control);
    console.log(`Without the ${name}, the checker ${breach ? `fails as it should: ${breach}` : `MISSED a breach of "${control.breaks}".`}`);
    failed ||= !breach;
  };
  await Promise.all(Object.entries(CONTROLS).map(prove));
}

if (count > 0) {
  console.log(`Dealing ${count} faults with seed ${seed}.`);
  const [dist, tally, began] = [await build(mutant), new Tally(), Date.now()];
  const progress = setInterval(() => console.log(`${tally.faults.length} dealt`), 30_000);
  const sides = Math.max(fleets, 1);
  const shares = Array.from({ length: sides }, (_, index) => Math.floor((count + index) / sides)).filter(Boolean);
  const runs = await Promise.all(shares.map((share, index) => run({ dist, seed: `${seed}/${index + 1}`, count: share, tally })));
  clearInterval(progress);
  report(tally, runs, (Date.now() - began) / 1000);
  failed ||= runs.some(({ breaches }) => breaches.length > 0);
}
process.exit(failed ? 1 : 0);
