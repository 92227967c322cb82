import fc from "fast-check";
import { expect, it } from "vitest";
import { planOf } from "./work-graph.ts";

it("finds the files that a plan names, whatever surrounds them, and no plain word", () => {
  const name = fc.oneof(fc.stringMatching(/^[a-z][\w-]{1,10}$/), fc.constant("健康"));
  const path = fc
    .tuple(fc.array(name, { minLength: 1, maxLength: 4 }), fc.constantFrom("ts", "md"))
    .map(([parts, type]) => `${parts.join("/")}.${type}`);
  const form = fc.constantFrom("`%`", "“%”", "(%)", "**%**", "./%", "%.", "%...", "%:14", "- %\r\n", "[the file](%)");
  fc.assert(
    fc.property(fc.array(fc.tuple(path, form)), (named) => {
      const plan = named.map(([file, written]) => `Change and/or test, e.g. ${written.replace("%", file)}`).join(" ");
      expect(planOf(plan).paths).toEqual([...new Set(named.map(([file]) => file))]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
