import fc from "fast-check";
import { expect, it } from "vitest";
import { Config } from "../../../shared/protocol/config.ts";
import { ledger, said } from "../../../test/harness/memory-ledger.ts";
import { drop, expire, open, rule, statePosition } from "./decide.ts";
import { evolve } from "./evolve.ts";
import { rulingRequest } from "./notices.ts";

const terms = { now: 0, minutes: 1, request: "r1" };
const opening = { id: "a1", mission: "m1", project: "api", question: "Which date format?", position: "ISO", anchor: 7 };
const PRESENT = ["api", "web", "cli"];
const config = Config.parse({ projects: Object.fromEntries(PRESENT.map((name) => [name, { source: name }])) });
const lead = { id: "U0LEAD", name: "lead", surface: "slack" };
const woken = (events) => said(events).flatMap(({ channel, to }) => (channel === "mission" ? [to] : []));

function opened(...others) {
  const arbitration = ledger(evolve);
  const events = arbitration.run(open, { ...opening, with: others }, config, terms);
  const says = (project, stance, text = `${project} ${stance}s`, now = 0) =>
    arbitration.run(statePosition, { id: "a1", position: { project, stance, text } }, { ...terms, now });
  return Object.assign(arbitration, { events, says });
}

it("wakes the other parties with the question and the opener's position, quoted", () => {
  const { events } = opened("web", "cli", "web");
  expect(woken(events)).toEqual(["captain.web", "captain.cli"]);
  expect(said(events).at(-1).text).toMatch(/> Which date format\?[^]*captain\.api holds, as information:\n> ISO[^]*state_position/);
  expect(said(events)).toContainEqual(expect.objectContaining({ channel: "arbitration", by: "captain.api", text: "Holds: ISO" }));
});

it("needs another project", () => {
  expect(opened("api").events.refused).toBe("no-other-party");
  expect(opened("docs").events.refused).toBe("unknown-project");
  expect(opened("web").says("cli", "hold").refused).toBe("not-a-party");
});

it("is settled when all but one yield, and not before everyone has spoken", () => {
  const arbitration = opened("web", "cli");
  expect(woken(arbitration.says("web", "yield"))).toEqual([]);
  expect(woken(arbitration.says("cli", "yield"))).toEqual(["captain.api", "captain.web", "captain.cli"]);
  expect(arbitration.state).toMatchObject({ state: "settled", outcome: expect.stringContaining("> ISO") });
  expect(arbitration.says("web", "hold").refused).toBe("arbitration-ended");
});

it("gives each holder one rebuttal and a fresh deadline, and then stands", () => {
  const arbitration = opened("web");
  expect(woken(arbitration.says("web", "hold", "Epoch", 50_000))).toEqual(["captain.api", "captain.web"]);
  expect(arbitration.run(expire, { ...terms, now: 60_000 })).toEqual([]);
  expect(woken(arbitration.says("web", "hold"))).toEqual([]);
  expect(arbitration.says("web", "hold").refused).toBe("rebuttal-used");
  arbitration.says("api", "hold");
  expect(rulingRequest(arbitration.state, "r1")).toMatchObject({
    parties: ["api", "web"],
    positions: { length: 4 },
    notes: [expect.stringMatching(/still hold/)],
  });
});

it("takes silence to the Council, even when everyone who spoke has yielded", () => {
  const arbitration = opened("web", "cli");
  arbitration.says("web", "yield");
  expect(arbitration.run(expire, { ...terms, now: 59_999 })).toEqual([]);
  arbitration.run(expire, { ...terms, now: 60_000 });
  expect(rulingRequest(arbitration.state, "r1").notes[0]).toMatch(/^cli did not answer/);
  expect(arbitration.says("cli", "yield").refused).toBe("awaiting-ruling");
});

it("posts the first ruling to the mission, as the person and to nobody in particular", () => {
  const arbitration = opened("web");
  arbitration.run(expire, { ...terms, now: 60_000 });
  const entries = said(arbitration.run(rule, lead, "Use ISO")).filter(({ channel }) => channel === "mission");
  expect(entries).toMatchObject([{ by: "council.U0LEAD", kind: "ruling", arbitration: "a1", text: "Use ISO" }]);
  expect(entries[0].to).toBeUndefined();
  expect([arbitration.run(rule, lead, "Use epoch"), arbitration.run(drop, "archived")]).toEqual([[], []]);
});

it("keeps a decision within one message when every text is as long as it may be", () => {
  const long = "語".repeat(100_000);
  const arbitration = ledger(evolve);
  const events = arbitration.run(open, { ...opening, with: ["web", "cli"], question: long, position: long }, config, terms);
  expect(Buffer.byteLength(JSON.stringify(events))).toBeLessThan(2 ** 20);
});

it("settles only on one holder and everyone else's own word, in any order of statements", () => {
  const statement = fc.tuple(fc.constantFrom(...PRESENT), fc.constantFrom("hold", "yield"));
  fc.assert(
    fc.property(fc.array(statement, { maxLength: 10 }), (statements) => {
      const arbitration = opened("web", "cli");
      for (const [project, stance] of statements) arbitration.says(project, stance);
      arbitration.run(expire, { ...terms, now: Infinity });
      const own = PRESENT.map((party) => arbitration.state.positions.filter(({ project }) => project === party));
      const stances = own.map((each) => each.at(-1)?.stance).sort();
      expect(Math.max(...own.map(({ length }) => length))).toBeLessThanOrEqual(2);
      expect(arbitration.state.state).toBe(stances.join() === "hold,yield,yield" ? "settled" : "standing");
    }),
    { seed: 1, numRuns: 300 },
  );
});
