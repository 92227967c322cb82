import fc from "fast-check";
import { expect, it } from "vitest";
import { takeSkipPlan } from "./wording.ts";

it.each(["--skip-plan in api: fix it", "in api: —skip-plan fix it", "in api: fix it --SKIP-PLAN"])("takes the flag out of %j", (text) =>
  expect(takeSkipPlan(text)).toEqual({ text: "in api: fix it", skipPlan: true }),
);

it.each([
  "document `--skip-plan`",
  "see\n```\nfleet ask --skip-plan x\n```",
  "> use --skip-plan here\nwhy?",
  "add --skip-planning",
  "no--skip-plan",
])("does not read %j as an approval", (text) => expect(takeSkipPlan(text)).toEqual({ text, skipPlan: false }));

it("leaves any text without the flag as it is", () =>
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom("`", "```", "\n", "> ", "-", "skip", " ", "é") }), (text) => {
      expect(takeSkipPlan(text)).toEqual({ text: text.trim(), skipPlan: false });
    }),
    { seed: 1 },
  ));
