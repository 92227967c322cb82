import { setTimeout as delay } from "node:timers/promises";

/** Milliseconds on a clock that every process of this machine shares. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

export async function timed(job) {
  const start = now();
  await job();
  return now() - start;
}

export const percentile = (samples, share) =>
  samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))];

/** Takes turns between a path and its baseline, with a rest before each so that neither pays for the other's aftermath. */
export async function interleave({ runs, warmUp = 2, restMs = 20 }, fleet, baseline) {
  const samples = { fleet: [], baseline: [] };
  for (let run = -warmUp; run < runs; run++) {
    for (const [side, measure] of Object.entries({ fleet, baseline })) {
      await delay(restMs);
      const sample = await measure(run + warmUp);
      if (run >= 0) samples[side].push(sample);
    }
  }
  return samples;
}

const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export function printHeader() {
  console.log("| path | p50 ms | p99 ms | baseline p50 ms | ratio | target |\n| --- | --- | --- | --- | --- | --- |");
}

/** `target` is the most that the ratio of the medians may be. */
export function printRow(path, { fleet, baseline }, target) {
  const [median, floor] = [percentile(fleet, 0.5), baseline && percentile(baseline, 0.5)];
  const verdict = target === undefined ? "" : `${target}x${median / floor > target ? " (missed)" : ""}`;
  const cells = [
    path,
    figure(median),
    figure(percentile(fleet, 0.99)),
    floor ? figure(floor) : "",
    floor ? `${(median / floor).toFixed(2)}x` : "",
    verdict,
  ];
  console.log(`| ${cells.join(" | ")} |`);
}

export const printFact = (path, text) => console.log(`| ${path} | ${text} | | | | |`);
