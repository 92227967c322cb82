import { beforeAll, expect, it } from "vitest";
import { startFleet, toApprovedPlan, toFirstTurn } from "../harness/fleet.ts";
import { openConsole, textOf, visit } from "./console.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
  fleet.addProject("api");
  fleet.addProject("web");
});

async function confirm(page, name) {
  await page.getByRole("button", { name, exact: true }).click();
  await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

it("starts a mission, follows its channel and replies", async () => {
  const page = await openConsole(fleet);
  await page.keyboard.press("n");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("Add a favicon");
  await page.getByLabel("Project").selectOption("web");
  await page.getByRole("button", { name: "Start mission" }).click();
  await page.waitForURL(/missions\/m/);
  const mission = page.url().split("/").at(-1);
  const turn = await fleet.captain(mission, "web").turn("Add a favicon");
  await turn.must("post", { text: "Which colour?" });
  await textOf(page.getByRole("region", { name: "Channel" })).toContain("Which colour?");
  await turn.end();

  await page.getByLabel("Reply").fill("Blue, please");
  await page.keyboard.press("Control+Enter");
  await fleet.captain(mission, "web").turn("Blue, please");
  expect(await fleet.entry(mission, "Blue, please")).toMatchObject({ author: { role: "council" }, surface: "console" });
  await expect.poll(() => page.getByLabel("Reply").inputValue()).toBe("");
});

it("lists missions as they come and change", async () => {
  const page = await openConsole(fleet, "/missions");
  const row = page.getByRole("link", { name: /Trim the logs/ });
  const turn = await toFirstTurn(fleet, "api", "Trim the logs");
  await textOf(row).toContain("1 agent at work");
  await turn.must("propose_plan", { plan: "One Pod." });
  await turn.end({ usage: { tokens: 1000, usd: 1.25 } });
  await textOf(row).toMatch(/Waiting.*1 for you.*\$1\.25/s);
  await page.getByRole("button", { name: /^Ended/ }).click();
  await page.getByText("No mission fits").waitFor();
  await fleet.cli("archive", turn.mission);
  await textOf(row).toContain("Archived");
});

it("follows a Pod's transcript and diff, stops it, writes to it, and still reads it once archived", async () => {
  const captain = await toApprovedPlan(fleet, "api");
  const { mission } = captain;
  await captain.must("spawn_agent", { name: "routes", brief: "Write the route." });
  const pod = await fleet.pod(mission, "api", "routes").turn();
  const page = await openConsole(fleet, `/missions/${mission}`);
  await page.getByRole("link", { name: /^routes/ }).click();
  const transcript = page.getByRole("region", { name: "Transcript" });
  const finish = await pod.startToolCall("npm test");
  await textOf(transcript).toContain("npm test");
  await finish("<u>3 passed</u>");
  await textOf(transcript).toContain("<u>3 passed</u>");

  await page.keyboard.press("d");
  await page.getByText("Nothing committed yet").waitFor();
  const committed = await pod.startToolCall("git commit");
  await pod.commit({ "route é.html": "<h1>A route</h1>\n" });
  await committed();
  await textOf(page.getByRole("region", { name: "Changes" })).toMatch(/route é\.html.*<h1>A route<\/h1>/s);

  await confirm(page, "Stop");
  await pod.ended;
  await page.getByText("Stopped", { exact: true }).waitFor();
  expect(captain.open).toBe(true);

  await visit(page, `/missions/${mission}`);
  await page.getByLabel("To", { exact: true }).selectOption("To Pod routes in api");
  await page.getByLabel("Reply").fill("Carry on");
  await page.getByRole("button", { name: "Send" }).click();
  await fleet.pod(mission, "api", "routes").turn("Carry on");

  await confirm(page, "Stop mission");
  await captain.ended;
  await confirm(page, "Archive");
  await page.reload();
  await page.getByRole("link", { name: "routes Archived" }).click();
  await textOf(transcript).toContain("3 passed");
  await page.keyboard.press("d");
  await textOf(page.getByRole("region", { name: "Changes" })).toContain("A route");
});

it("shows a lease pass to a new Captain with the next epoch", async () => {
  fleet.addProject("jobs");
  const page = await openConsole(fleet, "/fleet");
  const row = page.getByRole("table", { name: "Captains" }).getByRole("row", { name: /^jobs/ });
  await textOf(row).toMatch(/Resting\s+0\s+0$/);
  await toFirstTurn(fleet, "jobs");
  await textOf(row).toMatch(/Held\s+\S+\s+1\s+1$/);
  process.kill((await fleet.pids()).captain, "SIGKILL");
  await textOf(row).toMatch(/Held\s+\S+\s+2\s+1$/);
  await textOf(page.getByRole("row", { name: /^captain/ })).toMatch(/Running\s+\d+\s+1$/);
});
