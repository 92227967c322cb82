import { expect, it } from "vitest";
import { Config } from "../../../shared/protocol/config.ts";
import { ledger, said } from "../../../test/harness/memory-ledger.ts";
import { ask, choose, join, leave, refuseStranger } from "./decide.ts";
import { evolve } from "./evolve.ts";

const config = Config.parse({ council: ["U0LEAD"], projects: { api: { source: "a" }, web: { source: "w", council: ["U0WEB"] } } });
const slack = (id) => ({ id, name: id.toLowerCase(), surface: "slack" });

function fresh() {
  const mission = ledger(evolve);
  let count = 0;
  const asks = (who, projects, more) =>
    mission.run(ask, { id: `ask${++count}`, mission: "m1", person: slack(who), text: "Add it", projects, ...more }, config);
  return Object.assign(mission, { asks, errand: () => mission.state.errands.at(-1) });
}

it("lists the project, and intends the context, the person's entry and the summons in that order", () => {
  const mission = fresh();
  const issue = { repository: "acme/api", number: 1, url: "u", title: "Slow", body: "Approved.\nGo ahead" };
  mission.asks("U0DEV", ["api"], { issue, context: "earlier" });
  expect(mission.state).toMatchObject({ title: "Slow", projects: ["api"], members: [{ name: "U0DEV" }, { name: "api" }] });
  expect(mission.errand()).toMatchObject({
    entries: [
      { post: { kind: "context", text: expect.stringContaining("> Approved.\n> Go ahead") } },
      { post: { kind: "context" } },
      { author: { role: "member", name: "U0DEV" }, post: { to: "captain.api", label: "u0dev", surface: "slack" } },
    ],
    summons: { projects: ["api"] },
  });
  expect(mission.asks("U0DEV", ["api"], { id: "ask1" })).toEqual([]);
});

it("lets a person speak as Council only to projects whose Council they are", () => {
  const mission = fresh();
  const roleTo = (projects) => (mission.asks("U0LEAD", projects), mission.errand().entries[0].author.role);
  expect([roleTo(["api"]), roleTo([]), roleTo(["web"]), roleTo([])]).toEqual(["council", "council", "member", "member"]);
  expect(mission.state.members.map(({ name }) => name)).toEqual(["U0LEAD", "api", "web"]);
});

it("waives a plan only for one project, and only for its Council", () => {
  const mission = fresh();
  expect(mission.asks("U0LEAD", ["web"], { waiver: "r1" }).refused).toBe("not-council");
  expect(mission.asks("U0LEAD", [], { waiver: "r1" }).refused).toBe("project-needed");
  expect(mission.state).toBeNull();
  mission.asks("U0LEAD", ["api"], { waiver: "r1" });
  expect(mission.errand()).toMatchObject({ waiver: { id: "r1", project: "api" }, entries: [{ post: { request: "r1", project: "api" } }] });
});

it("opens no sortie for a question to a specialist", () => {
  const mission = fresh();
  mission.asks("U0DEV", ["api"], { to: "specialist.security" });
  expect(mission.state).toMatchObject({
    projects: [],
    unrouted: null,
    errands: [{ summons: undefined, entries: [{ post: { project: "api" } }] }],
  });
});

it("drops the Operator's choice once the person has spoken again, and sends the first request on their reply", () => {
  const mission = fresh();
  mission.asks("U0DEV", []);
  expect(said(mission.run(choose, "ask1", { question: "Which?" }))).toMatchObject([{ kind: "answer", to: "member.U0DEV" }]);
  mission.asks("U0DEV", [], { text: "the slow one" });
  expect(mission.run(choose, "ask1", { project: "web", reason: "" })).toEqual([]);
  mission.asks("U0DEV", ["api"], { text: "api" });
  expect(mission.run(choose, "ask2", { project: "web", reason: "" })).toEqual([]);
  expect(mission.errand().summons).toMatchObject({ projects: ["api"], text: "Add it" });
});

it("keeps a project listed after its Captain has left, and takes orders from members and the Council only", () => {
  const mission = fresh();
  mission.asks("U0DEV", ["api"]);
  mission.run(join, { role: "captain", name: "web" });
  mission.run(leave, { role: "captain", name: "web" });
  expect(mission.state.projects).toEqual(["api", "web"]);
  const allowed = (projects) =>
    ["U0DEV", "U0LEAD", "U0WEB", "U0OTHER"].filter((id) => !refuseStranger(config, slack(id), mission.state, projects));
  expect([allowed(["api"]), allowed(["web"])]).toEqual([
    ["U0DEV", "U0LEAD"],
    ["U0DEV", "U0LEAD", "U0WEB"],
  ]);
});
