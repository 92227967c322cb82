import { expect, it } from "vitest";
import { ledger } from "../../../test/harness/memory-ledger.ts";
import { personActed, renew, spend } from "./decide.ts";
import { evolve } from "./evolve.ts";

const terms = { mission: "m1", parties: ["api", "web"], limits: { usd: 10, turns: 4 }, requestId: (pause) => `r${pause}` };

function fresh() {
  const budget = ledger(evolve);
  return Object.assign(budget, {
    spends: (source, turns, usd = 0) => budget.run(spend, source, { turns, usd, tokens: 0 }, terms),
    hears: (seq, kind = "message", holding = null) => budget.run(personActed, { seq, kind, at: seq }, holding, terms),
  });
}

it("pauses once when the sources together reach the limit on turns", () => {
  const budget = fresh();
  budget.spends("api", 2);
  budget.spends("web", 1);
  expect(budget.state.pausedBy).toBeNull();
  budget.spends("web", 2);
  budget.spends("api", 3);
  expect(budget.state).toMatchObject({ pausedBy: "r1", pauses: 1, request: { kind: "budget", parties: ["api", "web"] } });
});

it("ignores a total that arrives late or twice", () => {
  const budget = fresh();
  budget.spends("api", 2, 3);
  expect([budget.spends("api", 2, 3), budget.spends("api", 1, 1)]).toEqual([[], []]);
});

it("counts turns from a person's last entry, once per entry, and money from the last grant", () => {
  const budget = fresh();
  budget.spends("api", 3, 6);
  budget.hears(5, "decision");
  budget.spends("api", 6, 9);
  expect(budget.hears(5, "decision")).toEqual([]);
  expect(budget.state.pausedBy).toBeNull();
  budget.hears(6);
  budget.spends("api", 7, 10);
  expect(budget.state.request.title).toBe("The mission has spent $10.00");
  expect(budget.run(renew, "r0")).toEqual([]);
  budget.run(renew, "r1");
  budget.spends("api", 10, 19);
  expect(budget.state.pausedBy).toBeNull();
});

it("stays paused after a rejection, until a later follow-up asks again", () => {
  const budget = fresh();
  budget.spends("api", 4);
  const request = budget.state.request;
  const rejected = { ...request, state: "rejected", decision: { at: 10 } };
  budget.hears(8, "message", { ...request, state: "open" });
  budget.hears(9, "message", rejected);
  budget.hears(11, "decision", rejected);
  expect(budget.state.pausedBy).toBe("r1");
  budget.hears(12, "message", rejected);
  budget.hears(13, "message", rejected);
  expect(budget.state.pausedBy).toBe("r2");
});

it.each([
  [0, null],
  [10, "r2"],
])("on reopening an archived mission that had spent $%d, is paused by %s", (usd, pausedBy) => {
  const budget = fresh();
  budget.spends("api", 4, usd);
  budget.hears(12, "message", { ...budget.state.request, state: "lapsed", lapsed: { at: 10 } });
  expect(budget.state.pausedBy).toBe(pausedBy);
});
