import { beforeAll, expect, it } from "vitest";
import { startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet({ config: { sandbox: "off", allowCommands: ["npm test"] } });
  fleet.addProject("api");
});

it("with the sandbox off, a command that no rule allows waits for the Council, each time", async () => {
  const turn = await toFirstTurn(fleet, "api");
  expect(await turn.askPermission("npm test -- health")).toBe("allow_once");
  expect(await fleet.inbox(turn.mission)).toEqual([]);

  let answer = turn.askPermission("npm test; rm x");
  const request = await fleet.request(turn.mission, "permission");
  expect((await fleet.show(request)).body).toContain("npm test; rm x");
  await fleet.until(turn.mission, ({ sorties }) => sorties[0].captain === "waiting");
  await fleet.approve(request);
  expect(await answer).toBe("allow_once");
  expect((await fleet.show(request)).usedAt).toBeDefined();

  answer = turn.askPermission("npm test; rm x");
  await fleet.reject(await fleet.request(turn.mission, "permission"), "Not again.");
  expect(await answer).toBe("reject_once");
});

it("a permission request lapses when its agent is stopped", async () => {
  const turn = await toFirstTurn(fleet, "api");
  const answer = turn.askPermission("rm x").catch(() => "stopped");
  const request = await fleet.request(turn.mission, "permission");
  await fleet.json("stop", turn.mission);
  expect(await answer).not.toMatch(/^allow/);
  await waitFor("the request to lapse", async () => (await fleet.show(request)).state === "lapsed");
});
