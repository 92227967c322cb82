import { expect, it } from "vitest";
import { settle } from "./rest.ts";

const question = (seq) => ({ seq, at: seq, author: { role: "member", name: "U0DEVELOPER" }, to: "specialist.security" });
const answer = (seq, role = "specialist") => ({ id: `answer-${seq}`, author: { role, name: "security" } });
const finished = { rest: { state: "finished", at: 5 } };
const archived = { rest: { state: "archived", at: 5 } };

it.each([
  ["finishes once answered", {}, [question(1), answer(1)], ["finished"]],
  ["waits for every answer", {}, [question(1), question(2), answer(1)], []],
  ["takes no guest's word for an answer", {}, [question(1), answer(1, "guest")], []],
  ["waits for a project to be chosen", { unrouted: {} }, [], []],
  ["is left to its sorties once it has a project", { projects: ["api"] }, [], []],
  ["opens again for a question that crossed its finishing", finished, [question(4)], [null]],
  ["stays archived while an earlier question is being stopped", archived, [question(4)], []],
  ["leaves the archive for a later question", archived, [question(6)], [null]],
])("a mission without a sortie %s", (_, state, entries, changes) => {
  expect(settle({ projects: [], unrouted: null, ...state }, entries).map(({ rest }) => rest)).toEqual(changes);
});
