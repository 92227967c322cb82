import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { CAPTAIN_TOOLS, POD_TOOLS } from "./tools.ts";

const PAGE = readFileSync("docs/tools.md", "utf8");

function table(tools) {
  const signature = (name, { input }) => {
    const fields = Object.entries(input.shape).map(([field, schema]) => (schema.safeParse(undefined).success ? `${field}?` : field));
    return `\`${name} {${fields.join(", ")}}\``;
  };
  return [
    "| tool | what the agent is told |",
    "| --- | --- |",
    ...tools.map(([name, tool]) => `| ${signature(name, tool)} | ${tool.description} |`),
  ].join("\n");
}

it("lists every tool in docs/tools.md as agents see it", () => {
  const [captains, pods] = [CAPTAIN_TOOLS, POD_TOOLS].map(Object.entries);
  const both = captains.filter(([name]) => name in POD_TOOLS);
  for (const tools of [captains.filter(([name]) => !(name in POD_TOOLS)), pods.filter(([name]) => !(name in CAPTAIN_TOOLS)), both]) {
    expect(PAGE).toContain(table(tools));
  }
});

it("lists every refusal code of the Captain's rules and tools", () => {
  const sources = ["rules", "tools", "effects"].flatMap((folder) =>
    readdirSync(`services/captain/${folder}`)
      .filter((file) => !file.includes(".test.") && file !== "landing.ts")
      .map((file) => readFileSync(`services/captain/${folder}/${file}`, "utf8")),
  );
  const codes = [...sources.join("").matchAll(/refuse\(\s*"([\w-]+)"/g)].map(([, code]) => code);
  expect(codes).toContain("round-sealed");
  expect(codes.filter((code) => !PAGE.includes(`\`${code}\``))).toEqual([]);
});
