import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { readIfPresent } from "../../shared/runtime/supervision.ts";
import { blankPage, linkTo, openConsole, textOf, visit } from "./console.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
  fleet.addProject("api");
});

const sessionOf = (page) => page.evaluate(() => JSON.parse(localStorage.getItem("fleet-session")).state.session);

it("gives the browser a link to the mission that works once and does not hold the token", async () => {
  const { mission } = await toFirstTurn(fleet, "api", "Rename the queue");
  const [bin, told] = [join(fleet.root, "bin"), join(fleet.root, "opened")];
  mkdirSync(bin);
  for (const opener of ["xdg-open", "open"]) writeFileSync(join(bin, opener), `#!/bin/sh\necho "$@" > "${told}"\n`, { mode: 0o755 });
  const { code, stdout } = await fleet.spawn(["open", mission.slice(0, 6)], { env: { PATH: bin + delimiter + fleet.env.PATH } }).result;
  const url = await waitFor("the browser to be opened", () => readIfPresent(told)?.trim());
  expect(code).toBe(0);
  expect(stdout).toContain(url);
  expect(stdout).not.toContain(readFileSync(join(fleet.home, "secrets/token"), "utf8").trim());

  const page = await blankPage();
  await page.goto(url);
  await textOf(page.getByRole("heading", { level: 1 })).toBe("Rename the queue");
  expect(new URL(page.url()).hash).toBe(`#/missions/${mission}`);
  expect(await page.context().cookies()).toEqual([]);
  expect(readFileSync(join(fleet.home, "secrets/console-sessions.json"), "utf8")).not.toContain(await sessionOf(page));

  const second = await blankPage();
  await second.goto(url);
  await textOf(second.getByRole("alert")).toContain("This link has been used");
});

it("tells someone who is not signed in what to run, and gives them no data", async () => {
  const { origin } = new URL(await linkTo(fleet));
  const page = await blankPage();
  const response = await page.goto(origin);
  await textOf(page.getByRole("main")).toContain("fleet open");
  expect(response.headers()["content-security-policy"]).toMatch(/default-src 'none'; script-src 'self';/);
  for (const headers of [{}, { "fleet-session": "" }, { "fleet-session": "made-up" }]) {
    expect((await fetch(`${origin}/api/console/fleet`, { headers })).status).toBe(401);
  }
});

it("ends a session at sign-out, and lets none start another", async () => {
  const page = await openConsole(fleet);
  const { origin } = new URL(page.url());
  const headers = { "fleet-session": await sessionOf(page) };
  const link = await fetch(`${origin}/api/console/links`, { method: "POST", body: "{}", headers });
  expect(await link.json()).toMatchObject({ refused: "not-allowed" });

  await page.getByRole("button", { name: "Sign out" }).click();
  await textOf(page.getByRole("heading")).toBe("Sign in to Fleet");
  expect((await fetch(`${origin}/api/inbox`, { headers })).status).toBe(401);
});

it("says when Fleet is away, then catches up with the session and the draft intact", async () => {
  const turn = await toFirstTurn(fleet, "api");
  const page = await openConsole(fleet, `/missions/${turn.mission}`);
  await page.getByLabel("Reply").fill("Half a thought");
  process.kill((await fleet.pids()).gateway, "SIGKILL");
  await page.getByText("Fleet does not answer, so this page").waitFor();
  await turn.must("post", { text: "Said while it was away." });
  await textOf(page.getByRole("region", { name: "Channel" })).toContain("Said while it was away.");
  await page.getByText("Live", { exact: true }).waitFor();
  await page.reload();
  expect(await page.getByLabel("Reply").inputValue()).toBe("Half a thought");

  await visit(page, "/missions/nope");
  await textOf(page.getByRole("alert")).toContain('There is no mission "nope"');
});
