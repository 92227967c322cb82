import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { check } from "./checker.ts";
import { blindSpots } from "./controls.ts";
import { Crew } from "./crew.ts";
import { gather } from "./evidence.ts";
import { Saboteur } from "./saboteur.ts";
import { PROJECTS, Stage } from "./stage.ts";

const MISSIONS_AT_ONCE = 5;
/** After the last fault. The longest back-off of a failed effect is a minute. */
const FINISH_MS = Number(process.env.FLEET_TEST_WAIT_MS ?? 180_000);
const SETTLE_MS = 30_000;
/** A run whose missions are all stuck passes no more points, and would never deal its last fault. */
const STUCK_MS = 150_000;

function randomFrom(seed) {
  let count = 0;
  const next = () => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() / 2 ** 32;
  return { next, between: (low, high) => low + next() * (high - low), pick: (list) => list[Math.floor(next() * list.length)] };
}

const orAfter = (ms, work) => Promise.race([work, delay(ms, undefined, { ref: false })]);

/** Cards are edited a moment after the decisions that they show, so a breach counts only if it stays. */
async function lastingBreaches(stage) {
  for (const deadline = Date.now() + SETTLE_MS; ; await delay(3000)) {
    const evidence = await gather(stage);
    const breaches = check(evidence);
    if (breaches.length === 0 || Date.now() > deadline) return { breaches, evidence };
  }
}

/** Keeps missions going in one fleet until `count` faults have been dealt, lets them finish, and checks the result. */
export async function run({ dist, seed, count, tally }) {
  const stage = await Stage.open(dist);
  const { fleet, control, people, promises } = stage;
  const saboteur = new Saboteur(stage, randomFrom(`${seed} faults`), count, tally);
  control.on((point) => saboteur.at(point));
  new Crew(promises, (turn) => saboteur.atAgentStep(turn)).board(fleet);

  const random = randomFrom(`${seed} missions`);
  const isOver = () => saboteur.done || Date.now() > saboteur.lastDealtAt + STUCK_MS;
  const keepAsking = async () => {
    while (!isOver()) {
      await people.play({
        project: random.pick(Object.keys(PROJECTS)),
        plot: random.pick(["plain", "amended", "stacked"]),
        surface: random.pick(["slack", "slack", "gateway"]),
        pods: random.pick([1, 1, 2]),
      });
    }
  };
  const stories = Promise.allSettled(Array.from({ length: MISSIONS_AT_ONCE }, keepAsking));
  while (!isOver()) await delay(200);
  await saboteur.settled();
  await orAfter(FINISH_MS, stories);

  const { breaches, evidence } = await lastingBreaches(stage);
  const also = (invariant, details) => breaches.push(...details.map((detail) => ({ invariant, detail: String(detail) })));
  also("every mission finishes", fleet.puppets.errors);
  also("the campaign ran in full", saboteur.done ? [] : [`Only ${saboteur.dealt} of ${count} faults were dealt.`]);
  also("Slack is called correctly", stage.slack.mistakes);
  if (breaches.length === 0) also("the checker can fail", blindSpots(evidence));
  const keep = breaches.length > 0;
  if (keep) {
    const missions = promises.filter(({ kind, mission }) => kind === "mission" && breaches.some(({ detail }) => detail.includes(mission)));
    writeFileSync(join(fleet.root, "faults.log"), saboteur.diary.join("\n"));
    writeFileSync(join(fleet.root, "missions.log"), await fleet.describe(missions.map(({ mission }) => mission)));
    const decisions = evidence.projects.flatMap((project) => project.decisions);
    writeFileSync(join(fleet.root, "ledgers.log"), decisions.map((decision) => JSON.stringify(decision)).join("\n"));
  }
  also("no process is orphaned", await stage.close({ keep }));
  return { seed, breaches, evidence, kept: keep ? fleet.root : undefined };
}
