import fc from "fast-check";
import { expect, it } from "vitest";
import { inert, inertJson } from "./text.ts";

const hostile = fc.string({ unit: fc.constantFrom(..."a é\t\n\r\b\x07\x1b\x7f\x9b\u202e\u2066😀") });
const ACTIVE = ["\r", "\b", "\x07", "\x1b", "\x7f", "\x9b", "\u202e", "\u2066"];
const isHarmless = (text) => ACTIVE.every((character) => !text.includes(character));

it("lets no control character through, and keeps ordinary text", () => {
  fc.assert(
    fc.property(hostile, (text) => isHarmless(inert(text))),
    { seed: 1 },
  );
  expect(inert("é\t👩‍💻\r\nשלום")).toBe("é\t👩‍💻\nשלום");
});

it("prints JSON that is harmless and exact", () => {
  fc.assert(
    fc.property(hostile, (text) => isHarmless(inertJson(text)) && JSON.parse(inertJson(text)) === text),
    { seed: 1 },
  );
});
