import fc from "fast-check";
import { expect, it } from "vitest";
import { RuledSortie } from "../../../test/harness/sortie-rules.ts";
import { askQuestion, dismiss, message } from "./pods.ts";
import { abandonRound, continueRound, raiseCap, startRound } from "./rounds.ts";
import { finish, offDuty } from "./sorties.ts";

const name = fc.constantFrom("a", "b");
const tool = (label, call, ...inputs) =>
  fc.tuple(...inputs).map((args) => ({ label, args, isTool: true, apply: (each) => call(each, ...args) }));
const outside = (label, apply) => fc.constant({ label, isTool: false, apply });

const step = fc.oneof(
  tool("propose_plan", (each, text) => each.propose(text), fc.constantFrom("x", "y")),
  tool("spawn_agent", (each, pod) => each.spawn(pod), name),
  tool("report", (each, pod) => each.pod(pod) && each.report(pod), name),
  tool("merge_agent", (each, pod) => each.merge(pod), name),
  tool("message_agent", (each, pod) => each.run(message, pod, "More"), name),
  tool("dismiss_agent", (each, pod) => each.run(dismiss, pod), name),
  tool("open_pull_request", (each) => each.deliver()),
  tool("a whole feature", (each, pod) => !each.spawn(pod) && each.report(pod) === undefined && (each.merge(pod) ?? each.deliver()), name),
  tool("start_round", (each) => each.run(startRound, "Next")),
  tool("continue_round", (each, round) => each.run(continueRound, round), fc.constantFrom(undefined, 1, 2)),
  tool("abandon_round", (each) => each.run(abandonRound, "No")),
  tool("finish", (each) => each.run(finish, "Done")),
  tool("raise_cap", (each) => each.run(raiseCap, 1, "More")),
  tool("ask_council", (each) => each.run(askQuestion, "captain", "May I?")),
  tool("post", (each) => each.publish({ role: "captain", name: "api" }, { text: "approved", to: "captain.api", kind: "review" })),
  tool("end of turn", (each) => each.nextTurn()),
  outside("a guest writes", (each) => each.publish({ role: "guest", name: "g" }, { text: "continue_round", to: "api" }).nextTurn()),
  outside("a plan is approved", (each) => each.decide("plan", "approved")),
  outside("a person writes", (each) => each.personWrites("More").nextTurn()),
);

it("lets no sequence of tool calls change a sealed patch, lift a seal unasked, or give a round two pull requests", () => {
  let redeliveries = 0;
  const property = fc.property(fc.boolean(), fc.array(step, { minLength: 20, maxLength: 50 }), (planGate, steps) => {
    const each = new RuledSortie({ planGate }).toSealed("first");
    let asked = false;
    for (const { label, isTool, apply } of steps) {
      const before = each.sortie.rounds;
      if (!isTool || !offDuty(each.sortie, "captain")) apply(each);
      asked ||= label === "a person writes";
      for (const old of before) {
        const now = each.sortie.rounds[old.number - 1];
        if (old.pullRequest) expect(now.pullRequest.number).toBe(old.pullRequest.number);
        if (old.state === "sealed") expect([now.base, now.head, now.pushed]).toEqual([old.base, old.head, old.pushed]);
        if (old.state === "sealed" && now.state !== "sealed")
          expect([asked, label]).toEqual([true, expect.stringMatching(/(continue|abandon)_round/)]);
        if (old.state !== "sealed" && now.state === "sealed") {
          asked = false;
          if (old.pullRequest) redeliveries++;
        }
      }
      expect(each.sortie.rounds.filter(({ state }) => ["planning", "awaiting-approval", "working"].includes(state)).length).toBeLessThan(2);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 100 });
  expect(redeliveries).toBeGreaterThan(5);
});
