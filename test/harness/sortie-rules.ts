import { Draft } from "../../services/captain/rules/draft.ts";
import { applyDecision } from "../../services/captain/rules/decisions.ts";
import { beginDelivery, seal } from "../../services/captain/rules/deliveries.ts";
import { NEW_PROJECT } from "../../services/captain/rules/evolve.ts";
import { hear } from "../../services/captain/rules/hearing.ts";
import { mayMerge, merge } from "../../services/captain/rules/merges.ts";
import { nextPodId, report, spawn } from "../../services/captain/rules/pods.ts";
import { baseRound, proposePlan } from "../../services/captain/rules/rounds.ts";
import { openSortie } from "../../services/captain/rules/sorties.ts";
import { beginTurn, endTurn } from "../../services/captain/rules/turns.ts";
import { ProjectConfig } from "../../shared/protocol/config.ts";
import { Sortie } from "../../shared/protocol/sortie.ts";
import { NO_USAGE } from "../../shared/protocol/usage.ts";

const PERSON = { role: "council", name: "lead" };

/** A sortie run by its rules alone: the channel is an array, and commits are counted out. */
export class RuledSortie {
  sortie = null;
  entries = [];
  count = 0;

  constructor(config = {}, { cleared = true } = {}) {
    this.config = ProjectConfig.parse({ source: "/srv/api", ...config });
    this.run(openSortie, { title: "Add it", askedBy: "lead", worktree: "/w", cleared });
    this.personWrites("Add it").nextTurn();
  }

  get round() {
    return this.sortie.rounds[this.sortie.active - 1];
  }

  commit() {
    return String(++this.count).padStart(40, "0");
  }

  /** Applies a rule and gives its result. What it said is heard, and a new round gets its base. */
  run(rule, ...args) {
    const draft = new Draft(
      { name: "api", config: this.config, now: 1, requestId: (key) => key.replaceAll(" ", "-") },
      "m1",
      NEW_PROJECT,
      this.sortie,
    );
    const result = rule(draft, ...args);
    if (result?.refused) return result;
    this.sortie = Sortie.parse(draft.sortie);
    for (const { author, post } of draft.events.filter(({ type }) => type === "said")) this.publish(author, post);
    if (this.round.head === null) {
      const parent = this.sortie.rounds.findLast(({ pullRequest }) => pullRequest?.state === "open");
      this.run(baseRound, this.round.number, parent?.pushed.head ?? this.commit(), parent?.number ?? null, "there");
    }
    return result;
  }

  publish(author, post) {
    this.entries.push({ kind: "message", ...post, author, seq: this.entries.length + 1 });
    this.run(hear, this.entries);
    return this;
  }

  personWrites(text) {
    return this.publish(PERSON, { text });
  }

  /** Ends an agent's turn, and begins its next if one is due. */
  nextTurn(agent = "captain", outcome = {}) {
    this.run(endTurn, agent, "turn", { text: "", usage: NO_USAGE, ...outcome });
    return this.run(beginTurn, agent, "turn");
  }

  propose(text = "The plan") {
    return this.run(proposePlan, text, { hash: text, excerpt: text, paths: [] }, []);
  }

  decide(purpose, state, text = "") {
    const pending = this.sortie.pending.findLast((each) => each.purpose === purpose);
    if (pending) this.run(applyDecision, { id: pending.id, state, title: "t", decision: { by: PERSON, text } });
  }

  spawn(name) {
    const placement = { host: "h", branch: name, worktree: name };
    return this.run(spawn, { id: nextPodId(this.sortie, name), name, brief: "Do it", start: this.round.head, placement });
  }

  pod(name) {
    return this.sortie.rounds.flatMap(({ pods }) => pods).find((pod) => pod.name === name && pod.life === "live");
  }

  report(name) {
    const { id } = this.pod(name);
    this.nextTurn(id);
    return this.run(report, id, { commit: this.commit(), summary: "Done", contains: null }, true);
  }

  merge(name) {
    const pods = this.run(mayMerge, [name]);
    return pods.refused ? pods : this.run(merge, pods, this.round.head, this.commit());
  }

  /** The forge offers a new pull request every time; the rules must not take it. */
  deliver() {
    const { number, head } = this.round;
    const refusal = this.run(beginDelivery, head, { title: "t", body: "b", changes: "" });
    if (refusal) return refusal;
    this.run((draft) => draft.add({ type: "branch-pushed", round: number, head, taken: true }));
    this.run(seal, number, { number: ++this.count, url: "u", target: "main" });
  }

  toMerged(name = "a") {
    if (this.round.state === "planning") this.propose();
    this.decide("plan", "approved");
    this.spawn(name);
    this.report(name);
    this.merge(name);
    return this;
  }

  toSealed(name) {
    this.toMerged(name).deliver();
    this.nextTurn();
    return this;
  }
}
