import fc from "fast-check";
import { expect, it } from "vitest";
import { plainText } from "./plain-text.ts";

it.each([
  ["<@UBOT> in api: add it", "in api: add it"],
  ["<@UBOT|operator>:\u00a0status", "status"],
  ["please <@UBOT> ask <@U1> in <#C1|ops>", "please ask @lead in #ops"],
  ["rename “a” to ‘b’", `rename "a" to 'b'`],
  ["a &lt; b &amp;&amp; c &amp;lt; d", "a < b && c &lt; d"],
  ["&lt;@U1&gt; stays text", "<@U1> stays text"],
  ["edit <http://README.md|README.md>", "edit README.md"],
  ["<https://example.com/?a=1&amp;b=2>", "https://example.com/?a=1&b=2"],
  ["<https://example.com/1|the issue>", "the issue (https://example.com/1)"],
  ["<mailto:ops@example.com|ops@example.com> <!here>", "ops@example.com @here"],
])("reads %j as %j", (written, meant) => {
  expect(plainText(written, new Map([["U1", "lead"]]), "UBOT")).toBe(meant);
});

it("gives back whatever was typed, even text that looks like Slack's markup", () => {
  const piece = fc.oneof(fc.constantFrom("<", ">", "&", "|", "&amp;", "&lt;", "<@UBOT>", "<!here>", "$&", "\n", "健康"), fc.string());
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const typed = pieces.join("");
      const sent = typed.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      expect(plainText(`<@UBOT> ${sent}`, new Map(), "UBOT")).toBe(typed.trim());
    }),
    { seed: 1, numRuns: 300 },
  );
});
