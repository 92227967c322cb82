// Proof that the checker can fail. One mission on each mutant must breach the invariant that the missing safeguard upholds,
// and every other invariant must object when the evidence of a clean run is spoilt.
import { setTimeout as delay } from "node:timers/promises";
import { signal } from "../harness/crashes.ts";
import { waitFor } from "../harness/wait.ts";
import { INVARIANTS } from "./checker.ts";
import { Crew } from "./crew.ts";
import { gather } from "./evidence.ts";
import { Stage } from "./stage.ts";

const WAIT_MS = 120_000;
const PUSH = { kind: "git push", name: "branch" };

/** Pauses the Captain just before an effect, and wakes it once its successor has got to `overtaken`. */
const pauseBefore = (effect, overtaken) => async (control) => {
  const { pid } = await control.next({ ...effect, phase: "before" }, (point) => signal(point.pid, "SIGSTOP"));
  await control.next({ ...overtaken, phase: "after" });
  signal(pid, "SIGCONT");
};

export const CONTROLS = {
  fence: { breaks: "no write from an old epoch", harm: pauseBefore(PUSH, PUSH) },
  epoch: { breaks: "no write from an old epoch", harm: pauseBefore({ name: "project pod-spawned" }, { name: "project epoch-begun" }) },
  seal: { breaks: "no sealed round's patch changes", harm: () => {} },
};

/** Gives the breach that the checker found, or undefined. */
export async function runControl(dist, { breaks, harm }) {
  const stage = await Stage.open(dist);
  new Crew(stage.promises, () => {}).board(stage.fleet);
  void harm(stage.control);
  // Nobody approves the merge, so the round stays sealed.
  stage.people.play({ project: "tools", plot: "unreviewed", surface: "gateway", pods: 1 }).catch(() => {});
  const found = async () => [...INVARIANTS[breaks](await delay(1000).then(() => gather(stage)))][0];
  try {
    return await waitFor("a breach", found, WAIT_MS).catch(() => undefined);
  } finally {
    await stage.close({ keep: false });
  }
}

const withEach = (evidence, key, change) => ({ ...evidence, [key]: evidence[key].map((item) => ({ ...item, ...change(item) })) });

const SPOILERS = {
  "nothing acknowledged is lost": (evidence) => ({ ...evidence, entries: evidence.entries.filter(({ kind }) => kind !== "brief") }),
  "one pull request per round": (evidence) =>
    withEach(evidence, "projects", ({ pulls = [], rounds }) => ({ pulls: [...pulls, { number: 0, branch: rounds[0]?.branch }] })),
  "each approval is used at most once, for its own revision": (evidence) => withEach(evidence, "requests", () => ({ revision: "another" })),
  "no reported commit is lost": (evidence) =>
    withEach(evidence, "projects", ({ events }) => ({ events: events.filter(({ type }) => type !== "pod-reported") })),
  "one card per request": (evidence) => ({
    ...evidence,
    posts: [...evidence.posts, { mission: evidence.rounds[0].mission, key: "copy", text: "Plan for api", blocks: [] }],
    requests: [],
  }),
  "every mission finishes": (evidence) =>
    withEach(evidence, "rounds", ({ events }) => ({ events: events.filter(({ type }) => type !== "round-ended") })),
};

/** The invariants that pass evidence which has been spoilt for them. */
export const blindSpots = (evidence) =>
  Object.entries(SPOILERS)
    .filter(([invariant, spoil]) => INVARIANTS[invariant](spoil(evidence)).next().done)
    .map(([invariant]) => `"${invariant}" passed spoilt evidence.`);
