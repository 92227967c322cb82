import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { Config } from "./config.ts";
import { LIMITS } from "./limits.ts";

const read = (path) => readFileSync(new URL(`../../docs/${path}`, import.meta.url), "utf8");
const page = read("security.md");

it("the security page names only tests that exist", () => {
  const files = new Map([...page.matchAll(/^\[([\w-]+)\]: (.+)$/gm)].map(([, key, path]) => [key, read(path)]));
  const named = [...page.matchAll(/\[([^\]]+)\]\[([\w-]+)\]/g)];
  expect(new Set(named.map(([, , key]) => key))).toEqual(new Set(files.keys()));
  for (const [, words, key] of named) {
    const titles = [...files.get(key).matchAll(/(?:\bit|\]\))\(\s*"(.+)",/g)].map(([, title]) => title);
    expect(titles, key).toContainEqual(expect.stringContaining(words));
  }
});

it("the security page has the limits and the default budget as they are", () => {
  for (const [name, limit] of Object.entries(LIMITS)) expect(page).toMatch(new RegExp(`\`${name}\` +\\| ${limit.toLocaleString("en")} `));
  const { usd, turns } = Config.parse({}).budget;
  expect(page).toContain(`$${usd}, or at ${turns} agent turns`);
});
