import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Config } from "../../../shared/protocol/config.ts";
import { calledSpecialist, route, topicOf } from "./route.ts";

const specialist = { description: "", instructions: "" };
const config = Config.parse({
  projects: { api: { source: "/srv/api", aliases: ["backend", "the server"] }, Web: { source: "acme/web" }, docs: { source: "/srv/docs" } },
  specialists: { security: specialist, docs: specialist },
});
const directory = {
  config,
  locations: { api: ["/srv/api", "git@github.com:Acme/API.git", "acme/api"], Web: ["acme/web"], docs: ["/srv/docs"] },
};
const routeOf = (text, more = {}) => route(directory, { text, routed: false, ...more });

describe("a new request", () => {
  it.each([
    ["in api: add it", "api"],
    ["In “API”: add it", "api"],
    ["in `web`, add it", "Web"],
    ["in *web*：add it", "Web"],
    ["in api:add it", "api"],
    ["in api:\r\nadd it", "api"],
    ["in api add a link to web", "api"],
    ["in the api repo: add it", "api"],
    ["for Backend: add it", "api"],
    ["in the server: add it", "api"],
    ["api: add it", "api"],
    ["in api and web: add it", "api Web"],
    ["in api, docs, and web: add it", "api docs Web"],
    ["in https://github.com/ACME/api: add it", "api"],
    ["in <https://www.github.com/acme/api.git>: add it", "api"],
    ["in git@github.com:acme/web.git: add it", "Web"],
    ["in acme/web: add it", "Web"],
    ["in /srv/docs: add it", "docs"],
    ["see https://github.com/acme/web/blob/main/a.ts, it is slow", "Web"],
    ["add a health endpoint in api.", "api"],
    ["in the docs repo there is a typo", "docs"],
    ["API please", "api"],
    ["add a health endpoint", ""],
    ["api errors are shown badly", ""],
    ["the bug is in api, or else in web", ""],
    ["see https://github.com/acme/api-client", ""],
    ["in short: it is slow", ""],
    ["in README.md: fix the typo", ""],
    ["it fails:\n```\nerror in api\n```", ""],
  ])("%j goes to [%s]", (text, projects) => expect(routeOf(text).join(" ")).toBe(projects));

  it.each([
    "in wbe: add it",
    "in api and wbe: add it",
    "in acme/other: add it",
    "in https://github.com/acme/other: x",
    "in ../x: y",
    "in 项目: x",
  ])("%j is refused", (text) => expect(routeOf(text, { defaultProject: "api" }).refused).toBe("unknown-project"));

  it("prefers the flag, then the heading, then the issue's repository, then the default", () => {
    const clues = { repository: "acme/web", defaultProject: "docs" };
    expect(routeOf("in docs: x", { ...clues, project: "BACKEND" })).toEqual(["api"]);
    expect(routeOf("in api: x", clues)).toEqual(["api"]);
    expect(routeOf("x", clues)).toEqual(["Web"]);
    expect(routeOf("fix the link in api", { defaultProject: "docs" })).toEqual(["docs"]);
    expect(routeOf("x", { project: "nope" }).message).toMatch(/api, Web, docs/);
  });

  it("goes to the only project", () =>
    expect(route({ config: { ...config, projects: { api: config.projects.api } }, locations: {} }, { text: "x", routed: false })).toEqual([
      "api",
    ]));

  it("goes where its heading says, whatever the case, the quotes and the rest", () => {
    const quotes = fc.constantFrom(["", ""], ["“", "”"], ["`", "`"], ["'", "'"]);
    fc.assert(
      fc.property(
        fc.mixedCase(fc.constantFrom("in api", "in backend")),
        quotes,
        fc.string({ unit: "binary" }),
        (heading, [left, right], rest) => {
          expect(routeOf(`${heading.replace(" ", ` ${left}`)}${right}: ${rest}`, { defaultProject: "docs" })).toEqual(["api"]);
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  it("gives only configured projects or a refusal, for any text", () => {
    const piece = fc.oneof(fc.constantFrom("in ", "api", ":", " and ", "/", "constructor", "__proto__", "\n", "https://"), fc.string());
    fc.assert(
      fc.property(fc.array(piece), (pieces) => {
        const result = routeOf(pieces.join(""));
        expect(result.refused === "unknown-project" || result.every((name) => ["api", "Web", "docs"].includes(name))).toBe(true);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

it("brings another project into a mission only by a heading", () => {
  const followUp = (text) => routeOf(text, { routed: true, defaultProject: "docs" });
  expect(followUp("in web: show it too")).toEqual(["Web"]);
  for (const text of ["mention it in docs", "In addition: log it", "like https://github.com/acme/web does"])
    expect(followUp(text)).toEqual([]);
});

it.each([
  ["security: is it safe?", "security"],
  ["@Security is it safe?", "security"],
  ["ask security whether it is safe", "security"],
  ["security please review the login", "security"],
  ["security in api: is it safe?", "security"],
  ["security headers are missing", undefined],
  ["docs: fix the typo", undefined],
  ["specialist.docs: is this clear?", "docs"],
])("%j calls the specialist %s", (text, name) => expect(calledSpecialist(config, text)?.name).toBe(name));

it.each([
  ["In “API” and web: add it: now", "add it: now"],
  ["in https://github.com/acme/api:\r\nadd it", "add it"],
  ["in api the error is: 500", "in api the error is: 500"],
  ["Bug: it is slow", "Bug: it is slow"],
  ["in api:", "in api:"],
])("%j has the topic %j", (text, topic) => expect(topicOf(directory, text)).toBe(topic));
