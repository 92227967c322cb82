import { describe, expect, it } from "vitest";
import { NO_USAGE } from "../../../shared/protocol/usage.ts";
import { RuledSortie } from "../../../test/harness/sortie-rules.ts";
import { askQuestion, message } from "./pods.ts";
import { abandonRound, continueRound, startRound } from "./rounds.ts";
import { landed, requestMerge, setBack } from "./shepherding.ts";
import { archive, finish, stop } from "./sorties.ts";
import { endTurn, MAX_RESTARTS } from "./turns.ts";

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

describe("a Captain cannot free itself", () => {
  it("by a question that the Council rejects", () => {
    const each = new RuledSortie().toSealed();
    each.run(askQuestion, "captain", "May I go on?");
    each.decide("question", "rejected", "No");
    each.nextTurn();
    expect(each.run(continueRound).refused).toBe("no-new-prompt");
  });

  it("by abandoning the pull request that a red check reopened", () => {
    const each = new RuledSortie().toSealed();
    onRound(each, setBack, [{ key: "1", failure: "check test", text: "red" }]);
    each.run(continueRound);
    expect(each.run(abandonRound, "Too hard").refused).toBe("no-new-prompt");
  });

  it("with a waiver that came with another request", () => {
    const each = new RuledSortie().toSealed().publish({ role: "council", name: "lead" }, { text: "Why?", request: "r1", project: "api" });
    expect(each.sortie.waiver).toBe("r1");
    expect(each.personWrites("Something new").sortie.waiver).toBeNull();
  });

  it("by briefing a Pod that a person stopped", () => {
    const each = new RuledSortie().toMerged();
    each.run(stop, "lead", "a");
    expect(each.run(message, "a", "Go on").refused).toBe("agent-stopped");
  });
});

describe("nobody is left unanswered", () => {
  it("when a person writes just before the Captain finishes", () => {
    const each = new RuledSortie().personWrites("And the docs?");
    expect(each.run(finish, "There is none.")).toEqual({ status: "answered" });
    expect(each.nextTurn()).toBe(true);
  });

  it("when the Captain ends its turn with nothing under way", () => {
    const each = new RuledSortie();
    each.run(endTurn, "captain", "turn", { text: "I cannot do it.", usage: NO_USAGE }, { owesReply: false, handedOn: false });
    expect(each.entries.at(-1)).toMatchObject({ kind: "answer", text: "I cannot do it." });
  });

  it("when a follow-up after archiving amends the open pull request", () => {
    const each = new RuledSortie().toSealed();
    each.run(archive, "lead", false);
    each.personWrites("Rename it").nextTurn();
    expect(each.run(continueRound, 1)).toBeUndefined();
    expect(each.sortie.rounds.map(({ state }) => state)).toEqual(["working", "abandoned"]);
  });
});
