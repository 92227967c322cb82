import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Config } from "../../../shared/protocol/config.ts";
import { ledger, said } from "../../../test/harness/memory-ledger.ts";
import { decide, lapse, raise, use, waive } from "./decide.ts";
import { evolve } from "./evolve.ts";

const config = Config.parse({
  council: ["U0FLEET"],
  projects: { api: { source: "a", council: ["U0API", "U0BOTH"] }, web: { source: "w", council: ["U0WEB", "U0BOTH"] } },
});
const slack = (id) => ({ id, name: id.slice(2).toLowerCase(), surface: "slack" });
const owner = { id: "owner", name: "owner", surface: "cli" };
const draft = {
  id: "r1",
  mission: "m1",
  project: "api",
  revision: "v1",
  title: "",
  effect: "",
  body: "",
  by: { role: "captain", name: "api" },
};
const spend = { id: "r1", project: "api", revision: "v1", purpose: "spawn" };

function raised(kind, more = {}) {
  const request = ledger(evolve);
  request.run(raise, { ...draft, kind, ...more });
  const by = (person, verdict, text = "", fleet = config) => request.run(decide, { id: "r1", person, verdict, text }, fleet);
  return Object.assign(request, { by });
}

describe("who decides", () => {
  const deciders = (kind, more) =>
    ["U0FLEET", "U0API", "U0WEB", "U0BOTH", "U0OTHER"].filter((id) => !raised(kind, more).by(slack(id), "approved", "Yes").refused);

  it("takes a plan only from the project's own Council", () => expect(deciders("plan")).toEqual(["U0API", "U0BOTH"]));

  it("takes a ruling from the fleet's Council or from someone on every party's", () =>
    expect(deciders("ruling", { parties: ["api", "web"] })).toEqual(["U0FLEET", "U0BOTH"]));

  it("takes a budget from any party's Council", () =>
    expect(deciders("budget", { parties: ["api", "web"] })).toEqual(["U0API", "U0WEB", "U0BOTH"]));

  it("takes nothing from a coding agent or GitHub, whatever id they carry", () => {
    for (const surface of ["mcp", "github"])
      expect(raised("plan").by({ ...slack("U0API"), surface }, "approved").refused).toBe("not-council");
  });

  it("takes the home's token unless decisions are kept to Slack", () => {
    expect(raised("plan").by(owner, "approved").refused).toBeUndefined();
    expect(raised("plan").by(owner, "approved", "", { ...config, decisions: "slack" }).message).toMatch(/only in Slack/);
  });

  it("lets only the project's Council waive its plan, and records that as their approval", () => {
    const request = ledger(evolve);
    const waiver = { id: "r1", mission: "m1", project: "api", text: "Fix the typo" };
    expect(request.run(waive, { ...waiver, person: slack("U0WEB") }, config).refused).toBe("not-council");
    expect(said(request.run(waive, { ...waiver, person: slack("U0API") }, config))).toEqual([]);
    expect(request.state).toMatchObject({ kind: "plan", revision: "waived", state: "approved", decision: { by: { id: "U0API" } } });
  });
});

describe("a decision", () => {
  it("is posted as the person, with the note", () => {
    expect(said(raised("plan").by(slack("U0API"), "approved", " Keep it small "))).toMatchObject([
      {
        channel: "mission",
        by: "council.U0API",
        kind: "decision",
        request: "r1",
        project: "api",
        label: "api",
        text: expect.stringMatching(/: Keep it small$/),
      },
    ]);
    expect(said(raised("budget", { parties: ["api"] }).by(owner, "approved"))[0].project).toBeUndefined();
  });

  it("on a Captain's request for more Pods is for its project, and left for it to use", () => {
    const request = raised("budget");
    expect(said(request.by(owner, "approved"))).toMatchObject([{ project: "api" }]);
    expect(request.run(use, spend)).toMatchObject([{ type: "used" }]);
  });

  it("is made once, and the refusal says by whom", () => {
    const request = raised("merge");
    request.by(slack("U0API"), "approved");
    expect(request.by(slack("U0BOTH"), "rejected", "No")).toEqual({
      refused: "already-decided",
      message: "api has already approved this request.",
    });
    expect(request.run(raise, { ...draft, kind: "merge" })).toEqual([]);
  });

  it("is refused after a lapse, with the reason", () => {
    const request = raised("merge");
    request.run(lapse, "the branch moved.");
    expect(request.by(owner, "approved").message).toMatch(/lapsed: the branch moved/);
  });

  it.each([
    ["plan", "answered", "Yes", "not-a-question"],
    ["plan", "rejected", " ", "reason-needed"],
    ["question", "answered", "", "answer-needed"],
    ["question", "approved", "", undefined],
    ["question", "rejected", "No", undefined],
    ["ruling", "approved", "", "answer-needed"],
    ["ruling", "rejected", "No", "answer-needed"],
    ["ruling", "answered", "Use ISO dates", undefined],
  ])("on a %s, %s with %j gives %s", (kind, verdict, text, code) => expect(raised(kind).by(owner, verdict, text).refused).toBe(code));
});

describe("an approval", () => {
  it("binds its project and revision, and is used once", () => {
    const request = raised("plan");
    expect(request.run(use, spend).refused).toBe("not-approved");
    request.by(owner, "approved");
    expect(request.run(use, { ...spend, project: "web" }).refused).toBe("wrong-project");
    expect(request.run(use, { ...spend, revision: "v2" }).refused).toBe("wrong-revision");
    expect(request.run(use, spend)).toHaveLength(1);
    expect(request.run(use, spend)).toEqual([]);
    expect(request.run(use, { ...spend, purpose: "again" }).refused).toBe("already-used");
    expect(request.run(lapse, "late")).toEqual([]);
  });

  it("is used only straight after an approval, in any order of commands", () => {
    const commands = {
      approve: (request) => request.by(owner, "approved"),
      reject: (request) => request.by(owner, "rejected", "No"),
      lapse: (request) => request.run(lapse, "moved"),
      use: (request) => request.run(use, spend),
      other: (request) => request.run(use, { ...spend, purpose: "other" }),
    };
    const lawful = /^(|lapsed|rejected|approved( used| lapsed)?)$/;
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...Object.keys(commands))), (names) => {
        const request = raised("merge");
        const events = names.flatMap((name) => commands[name](request)).filter(({ type }) => type && type !== "said");
        expect(events.map(({ type, verdict }) => verdict ?? type).join(" ")).toMatch(lawful);
      }),
      { seed: 1 },
    );
  });
});
