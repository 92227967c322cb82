// The reference pages are written from the code. After a change to it, run this file with `-u`.
import { readFileSync } from "node:fs";
import { format } from "prettier";
import { parse as splitWords } from "shell-quote";
import { describe, expect, it } from "vitest";
import { parseConfig } from "../../shared/runtime/config-file.ts";
import { buildApp } from "../gateway/app.ts";
import { Home } from "../../shared/runtime/home.ts";
import { buildProgram } from "./program.ts";
import { configSchema } from "./setup/config-schema.ts";

const docs = (file) => new URL(`../../docs/${file}`, import.meta.url).pathname;
const read = (file) => readFileSync(docs(file), "utf8");
const formatted = (text, file) => format(text, { filepath: file, printWidth: 140 });
const table = (header, rows) =>
  [header, header.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

/** Expects the first table under each heading to be the given one. */
async function expectTables(file, tables) {
  let text = read(file);
  for (const [heading, content] of Object.entries(tables)) {
    const place = new RegExp(`(^#+ ${heading}\\n(?:[^|#\\n].*\\n|\\n)*)(?:\\|.*\\n)+`, "m");
    expect(text).toMatch(place);
    text = text.replace(place, (_, before) => `${before}${content}\n`);
  }
  await expect(await formatted(text, file)).toMatchFileSnapshot(docs(file));
}

const leavesOf = (command) =>
  command.commands.flatMap((each) => (each.commands.length > 0 ? leavesOf(each) : each.description() ? [each] : []));
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());
const groupOf = (command) => (command.parent.parent ? groupOf(command.parent) : command.helpGroup().replace(":", ""));

describe("docs/commands.md", () => {
  it("lists every command with its options", async () => {
    const tables = {};
    for (const command of leavesOf(buildProgram({ out: {} }))) {
      const usage = `${nameOf(command)} ${command.usage().replace("[options]", "").trim()}`.trim();
      const options = command.options.map(({ flags, description }) => `\`${flags}\`: ${description}`).join("<br>");
      (tables[groupOf(command)] ??= []).push([`\`${usage}\``, command.description(), options]);
    }
    await expectTables(
      "commands.md",
      Object.fromEntries(Object.entries(tables).map(([group, rows]) => [group, table(["Command", "What it does", "Options"], rows)])),
    );
  });

  it("has, like the help, only examples that the program takes", async () => {
    let help = "";
    for (const command of leavesOf(buildProgram({ out: {} }))) command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const examples = [...`${help}\n${read("commands.md")}`.matchAll(/^(?: {2})?fleet (.+)$/gm)].map(([, line]) => line);
    expect(examples.length).toBeGreaterThan(25);
    for (const example of examples) {
      const program = buildProgram({ out: {} });
      let ran = false;
      for (const command of [program, ...leavesOf(program)]) command.exitOverride();
      for (const command of leavesOf(program)) command.action(() => void (ran = true));
      const words = splitWords(example);
      const end = words.findIndex((word) => typeof word !== "string");
      await program.parseAsync(end === -1 ? words : words.slice(0, end), { from: "user" });
      expect(ran, example).toBe(true);
    }
  });
});

describe("docs/gateway.md", () => {
  it("lists every route", () => {
    const { routes } = buildApp({ home: new Home("/nonexistent"), env: {} });
    const served = routes.filter(({ path }) => !path.endsWith("*")).map(({ method, path }) => `${method} ${path}`);
    const listed = [...read("gateway.md").matchAll(/^\| `([A-Z]+ \S+)`/gm)].map(([, route]) => route);
    expect(listed.sort()).toEqual(served.sort());
  });
});

describe("docs/configuration.md", () => {
  const { properties } = configSchema();
  const rowsOf = (keys, prefix = "") =>
    Object.entries(keys).flatMap(([key, { properties, default: usual, description, enum: choices }]) => {
      if (properties) return rowsOf(properties, `${prefix}${key}.`);
      const meaning = `${description}${choices ? ` One of ${choices.join(", ")}.` : ""}`;
      return [[`\`${prefix}${key}\``, usual === undefined || usual.length === 0 ? "" : `\`${usual}\``, meaning]];
    });
  const keys = (each) => table(["Key", "Default", "Meaning"], rowsOf(each));

  it("lists every key with its default", async () => {
    await expectTables("configuration.md", {
      "The fleet": keys(properties),
      "A project": keys(properties.projects.additionalProperties.properties),
      "An agent": keys(properties.agents.additionalProperties.properties),
      "A specialist": keys(properties.specialists.additionalProperties.properties),
    });
  });

  it("has only examples that Fleet takes", () => {
    const examples = [...read("configuration.md").matchAll(/```yaml\n(.*?)```/gs)];
    expect(examples).not.toEqual([]);
    for (const [, text] of examples) expect(Object.keys(parseConfig(text).projects)).not.toEqual([]);
  });

  it("comes with the JSON Schema", async () => {
    const file = "fleet.schema.json";
    await expect(await formatted(JSON.stringify(configSchema()), file)).toMatchFileSnapshot(docs(file));
  });
});
