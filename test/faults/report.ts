import { keyOf } from "./saboteur.ts";

const total = (list, size) => list.reduce((sum, item) => sum + size(item), 0);
const sorted = (names) => [...new Set(names)].sort();

/** Prints a campaign's figures. */
export function report({ faults, points }, runs, seconds) {
  const count = (wanted) => faults.filter(wanted).length;
  console.table(Object.fromEntries(sorted(faults.map(({ fault }) => fault)).map((name) => [name, count(({ fault }) => fault === name)])));

  const kills = faults.filter(({ fault, point }) => fault === `kill ${point?.service}`).map(({ point }) => point);
  const killsAt = (kind, when) => kills.filter((point) => point.kind === kind && (point.during ? "during" : point.phase) === when).length;
  const row = (kind) => Object.fromEntries(["before", "during", "after"].map((when) => [`kills ${when}`, killsAt(kind, when)]));
  console.table(Object.fromEntries(sorted([...points.values()].map(({ kind }) => kind)).map((kind) => [kind, row(kind)])));

  const evidence = runs.map((run) => run.evidence);
  const promises = evidence.flatMap((each) => each.promises);
  const missions = promises.filter(({ kind }) => kind === "mission").length;
  const decisions = evidence.flatMap(({ projects }) => projects.flatMap((project) => project.decisions));
  console.table({
    faults: faults.length,
    seconds: Math.round(seconds),
    "distinct points passed": points.size,
    "distinct points with a kill": new Set(kills.map(keyOf)).size,
    "distinct points with any fault": new Set(faults.flatMap(({ point }) => (point ? [keyOf(point)] : []))).size,
    missions,
    rounds: total(evidence, ({ rounds }) => rounds.length),
    requests: total(evidence, ({ requests }) => requests.length),
    acknowledgements: promises.length,
    "decisions of Captains": decisions.length,
    epochs: decisions.filter(({ events }) => events[0].type === "epoch-begun").length,
    breaches: total(runs, ({ breaches }) => breaches.length),
  });
  for (const { seed, breaches, kept } of runs) {
    for (const { invariant, detail } of breaches) console.log(`Run ${seed} breached "${invariant}": ${detail}`);
    if (kept) console.log(`Its home, faults.log, missions.log and ledgers.log are in ${kept}`);
  }
}
