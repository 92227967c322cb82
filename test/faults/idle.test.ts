import { setTimeout as delay } from "node:timers/promises";
import { expect, it } from "vitest";
import { followUp, startFleet, toFirstTurn } from "../harness/fleet.ts";

it("lets a Captain without work step down and stay down, until a person writes", async () => {
  const fleet = await startFleet();
  fleet.addProject("api");
  const turn = await toFirstTurn(fleet, "api", "Where is the health endpoint?");
  await turn.must("finish", { answer: "There is none." });
  await turn.end();
  const captain = async () => (await fleet.api.get("/console/fleet")).captains[0];

  await expect.poll(() => fleet.serviceLogs(), { timeout: 120_000, interval: 1000 }).toContain("Captain stepped down");
  await delay(5000);
  expect(await captain()).toMatchObject({ epoch: 1, lease: null });

  await followUp(fleet, turn, "Then add one");
  await expect.poll(captain, { timeout: 20_000 }).toMatchObject({ epoch: 2, lease: expect.anything() });
});
