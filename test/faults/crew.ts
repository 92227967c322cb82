// The agents of a campaign. Like real ones they look at where things stand, take the next step, and try again after a fault.
import { setTimeout as delay } from "node:timers/promises";

const MOST_STEPS = 100;
const RETRY_MS = 400;
/** Refusals that only a later prompt can lift. */
const FINAL = ["round-sealed", "no-new-prompt", "plan-not-approved", "merges-pending", "agent-retired"];

export const AMEND = "Please amend it";
export const STACK = "Please add another feature";

/** The Captain's next tool call, if there is anything to do. `told` is all that it has been prompted with. */
function nextStep({ rounds }, told) {
  const { number, state, pods } = rounds.at(-1);
  const named = (wanted) => pods.filter((pod) => pod.state === wanted).map(({ name }) => name);
  const lacks = (name) => !pods.some((pod) => pod.name === name);
  const spawn = (name) => ["spawn_agent", { name, brief: `Write the file of ${name}.` }];
  const deliver = ["open_pull_request", { title: `Feature ${number}`, body: "Adds its files." }];

  if (state === "planning") return ["propose_plan", { plan: `Plan for round ${number}.` }];
  if (named("reported").length > 0) return ["merge_agent", { names: named("reported") }];
  const amending = told.includes(AMEND) && lacks("amendment");
  if (state === "sealed") {
    if (amending) return ["continue_round", {}];
    if (told.includes(STACK) && number === 1) return ["start_round", { title: "Another feature" }];
    // It tries to go on past the seal, so that only the seal keeps the patch as it is.
    return lacks("late") ? spawn("late") : named("merged").includes("late") ? deliver : undefined;
  }
  if (state !== "working") return undefined;
  const missing = [`r${number}a`, ...(told.includes("two Pods") ? [`r${number}b`] : []), ...(amending ? ["amendment"] : [])].find(lacks);
  if (missing) return spawn(missing);
  return pods.every((pod) => ["merged", "archived"].includes(pod.state)) ? deliver : undefined;
}

export class Crew {
  #told = new Map();

  /** Whatever Fleet acknowledges goes into `promises`. `onStep(turn)` runs before each step of an agent. */
  constructor(
    private promises,
    private onStep,
  ) {}

  board(fleet) {
    fleet.agents({ role: "captain" }).auto((turn) => this.#work(turn, () => this.#captainStep(turn)));
    fleet.agents({ role: "pod" }).auto((turn) => this.#work(turn, () => this.#podStep(turn)));
  }

  async #work(turn, step) {
    for (let steps = 0; turn.open && steps < MOST_STEPS; steps++) {
      try {
        await this.onStep(turn);
        if ((await step()) === "done") return;
      } catch (error) {
        turn.lastError = error;
        await delay(RETRY_MS);
      }
    }
    if (turn.open) throw new Error(`${turn.role} ${turn.name} of ${turn.mission} got nowhere: ${turn.lastError?.message}`);
  }

  /** Undefined for a refusal that is final. Any other is thrown, and so tried again. */
  async #call(turn, tool, input) {
    const result = await turn.call(tool, input);
    if (FINAL.includes(result.refused)) return undefined;
    if (result.refused) throw new Error(`${tool}: ${result.refused}: ${result.message}`);
    return result;
  }

  async #captainStep(turn) {
    const { mission, prompt } = turn;
    const told = this.#told.get(mission) ?? new Set();
    this.#told.set(mission, told.add(prompt));
    const [sortie] = (await turn.must("status")).sorties;
    const [tool, input] = nextStep(sortie, [...told].join("\n")) ?? [];
    const result = tool && (await this.#call(turn, tool, input));
    if (!result) return "done";
    const round = sortie.rounds.length;
    if (tool === "propose_plan") this.promises.push({ kind: "entry", mission, text: input.plan });
    if (tool === "spawn_agent") this.promises.push({ kind: "entry", mission, text: input.brief });
    if (result.status === "merged") this.promises.push({ kind: "head", mission, round, commit: result.head });
    if (tool === "open_pull_request") this.promises.push({ kind: "pull", mission, round, number: result.number });
    return tool === "open_pull_request" && sortie.rounds.at(-1).state === "sealed" ? "done" : undefined;
  }

  async #podStep(turn) {
    const { mission, name } = turn;
    const file = `${mission}-${name}.txt`;
    await turn.run(`echo ${file} > ${file} && git add ${file} && { git diff --cached --quiet || git commit -q -m "Add ${file}"; }`);
    await this.onStep(turn);
    const result = await this.#call(turn, "report", { summary: `Wrote ${file}.` });
    if (result) this.promises.push({ kind: "report", mission, commit: result.commit });
    return "done";
  }
}
