import { describe, expect, it } from "vitest";
import { RuledSortie } from "../../../test/harness/sortie-rules.ts";
import { continueRound, startRound } from "./rounds.ts";
import { landed, requestMerge, setBack } from "./shepherding.ts";
import { MAX_RESTARTS } from "./turns.ts";

const onRound = (each, rule, ...args) => each.run((draft) => rule(draft, draft.round, ...args));

describe("the seal", () => {
  it("lifts for a message only once the Captain has been shown it", () => {
    const each = new RuledSortie().toSealed().personWrites("Rename it");
    expect(each.run(continueRound).refused).toBe("no-new-prompt");
    each.nextTurn();
    expect(each.run(continueRound)).toBeUndefined();
  });

  it("counts a message that arrived during the turn that sealed", () => {
    const each = new RuledSortie().toMerged().personWrites("One more thing");
    each.deliver();
    each.nextTurn();
    expect(each.run(startRound, "More")).toBeUndefined();
  });

  it("does not count a message again when the turn that sealed is repeated after a crash", () => {
    const each = new RuledSortie().toMerged();
    each.deliver();
    expect(each.nextTurn("captain", { failure: { kind: "crashed", message: "" } })).toBe(true);
    expect(each.run(continueRound).refused).toBe("no-new-prompt");
  });

  it("allows only continue_round after a setback", () => {
    const each = new RuledSortie().toSealed();
    onRound(each, setBack, [{ key: "1", failure: "check test", text: "red" }]);
    each.nextTurn();
    expect(each.run(startRound, "More").refused).toBe("no-new-prompt");
    expect(each.run(continueRound)).toBeUndefined();
  });
});

describe("approvals", () => {
  it("gates an invited sortie even where the plan gate is off", () => {
    expect(new RuledSortie({ planGate: false }).spawn("a")).toBeUndefined();
    expect(new RuledSortie({ planGate: false }, { cleared: false }).spawn("a").refused).toBe("plan-not-approved");
  });

  it("withdraws an approved landing when the round is amended", () => {
    const each = new RuledSortie().toSealed();
    onRound(each, requestMerge, { diffstat: "" });
    each.decide("merge", "approved");
    expect(each.round.landing.head).toBe(each.round.head);
    each.personWrites("Wait").nextTurn();
    each.run(continueRound);
    expect([each.round.landing, each.sortie.pending.at(-1).withdrawn]).toEqual([null, "The round is being amended."]);
  });
});

it("moves an amendment's commits and Pods to a new round when its pull request is merged", () => {
  const each = new RuledSortie().toSealed();
  const delivered = each.round.head;
  each.personWrites("Rename it").nextTurn();
  each.run(continueRound);
  const { head } = each.toMerged("b").round;
  onRound(each, landed, delivered);
  expect(each.sortie.rounds).toMatchObject([
    { state: "merged", head: delivered, pods: [] },
    { state: "working", base: delivered, head, parent: 1, pullRequest: null, pods: [{ life: "live" }, { life: "live" }] },
  ]);
});

it("restarts a crashing agent a bounded number of times, and again after a follow-up", () => {
  const each = new RuledSortie();
  const crash = () => each.nextTurn("captain", { failure: { kind: "crashed", message: "boom" } });
  expect(Array.from({ length: MAX_RESTARTS + 1 }, crash)).toEqual([true, true, true, false]);
  expect(each.entries.at(-1)).toMatchObject({ kind: "failure", text: expect.stringContaining("boom") });
  expect(each.personWrites("Try again").nextTurn()).toBe(true);
  expect(each.sortie.captain.read).toBe(0);
});
