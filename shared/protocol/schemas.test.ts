import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";
import { expect, it } from "vitest";
import { z } from "zod";
import { Payload } from "./entry.ts";
import { HistoryPage, HistoryQuery } from "./history.ts";
import { LIMITS } from "./limits.ts";

const inDocs = (path) => fileURLToPath(new URL(`../../docs/${path}`, import.meta.url));
const page = readFileSync(inDocs("protocol.md"), "utf8");

it.each([
  ["payload", Payload],
  ["history-query", HistoryQuery],
  ["history-page", HistoryPage],
])("docs/schemas/%s.json is what zod generates", async (name, schema) => {
  const filepath = inDocs(`schemas/${name}.json`);
  const json = JSON.stringify(z.toJSONSchema(schema, { io: "input" }));
  await expect(await format(json, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(filepath);
  expect(page).toContain(`(schemas/${name}.json)`);
});

it("the protocol page has every field of a post, the limits and the example as they are", () => {
  for (const field of Object.keys(Payload.shape)) expect(page).toMatch(new RegExp(`^\\| \`${field}\` `, "m"));
  expect(page).toContain(`${LIMITS.message.toLocaleString("en")} characters`);
  expect(page).toContain(`${LIMITS.nesting} levels`);
  expect(page).toContain(`${LIMITS.guestPostsPerSecond}th in one second`);
  expect(page).toContain(readFileSync(inDocs("examples/guest.mjs"), "utf8"));
});
