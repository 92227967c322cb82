import fc from "fast-check";
import { expect, it } from "vitest";
import { issueKey, issuesIn, saysOnlyAnIssue } from "./references.ts";

const keys = (text, apiUrl = "https://api.github.com") => issuesIn(text, apiUrl).map(issueKey);

it("gives one key for every way to write an issue", () => {
  const name = fc.stringMatching(/^[a-z0-9][a-z0-9-]{0,10}\/[a-z0-9][a-z0-9._-]{0,10}$/);
  const form = fc.constantFrom(
    "R#N",
    "https://github.com/R/issues/N",
    "www.github.com/R/issues/N/",
    "http://github.com/R/issues/N#issuecomment-1",
  );
  const around = fc.constantFrom(["", ""], ["Fix ", ", please"], ["(", ")."], ["<", "|the bug>"], ["“", "”"], ["see\r\n", "\r\n"]);
  fc.assert(
    fc.property(name, fc.integer({ min: 1, max: 1e6 }), form, around, fc.boolean(), (repository, number, each, [before, after], shout) => {
      const text = before + each.replace("N", number).replace("R", repository) + after;
      expect(keys(shout ? text.toUpperCase() : text)).toEqual([`${repository}#${number}`]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it.each([
  "#12",
  "acme/api#0",
  "acme/api#12abc",
  "https://github.com/acme/api/pull/12",
  "https://example.com/acme/api/issues/12",
  "src/acme/api#12",
  "```\nacme/api#12\n```",
])("finds no issue in %j", (text) => expect(keys(text)).toEqual([]));

it("knows an Enterprise server's URLs", () =>
  expect(keys("https://git.example.com/acme/api/issues/3", "https://git.example.com/api/v3")).toEqual(["acme/api#3"]));

it("tells a bare reference from a request that mentions one", () => {
  expect(saysOnlyAnIssue(" https://github.com/acme/api/issues/3#issuecomment-1 ")).toBe(true);
  expect(saysOnlyAnIssue("Work around acme/api#3")).toBe(false);
});
