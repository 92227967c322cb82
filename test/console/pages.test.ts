// With FLEET_SCREENSHOTS set to a folder, this also saves a picture of every page there.
import axe from "axe-core";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { startFleet } from "../harness/fleet.ts";
import { openConsole, PHONE, textOf, visit, WIDE } from "./console.ts";
import { setScene } from "./scene.ts";

let fleet, pages;
beforeAll(async () => {
  fleet = await startFleet();
  pages = await setScene(fleet);
});

const group = (within, name) => within.getByRole("group", { name, exact: true });

it("draws a mission's stack, its positions side by side, and its cost", async () => {
  const page = await openConsole(fleet, pages.mission[0]);
  const api = group(page, "Project api");
  await textOf(group(api, "Round 1")).toMatch(/Sealed.*#1\s+into main.*cursor\s+Archived/s);
  await textOf(group(api.getByRole("listitem").getByRole("listitem"), "Round 2")).toMatch(/#2\s+stacked on #1/);
  await textOf(group(page, "Project web")).toMatch(/Working.*history\s+Busy/s);

  const [left, right] = await Promise.all(["web", "api"].map((party) => group(page, `Position of ${party}`).boundingBox()));
  expect(right.y).toBe(left.y);
  expect(right.x).toBeGreaterThan(left.x + left.width);
  await textOf(page.getByRole("region", { name: "Cost" })).toMatch(/\$4\.60.*api.*\$3\.18.*web.*\$1\.42/s);
});

it("shows the fleet's host, queues and spend", async () => {
  const page = await openConsole(fleet, "/fleet");
  await textOf(page.getByRole("group", { name: /^Host/ })).toContain("3 Captains");
  await textOf(page.getByRole("table", { name: "Queues" }).getByRole("row", { name: /^api/ })).toMatch(/^api\s+2\s/);
  await textOf(page.getByRole("region", { name: "Spend" })).toContain("$5.35 in the last 24 hours");
  for (const name of ["Tokens", "30 days"]) await page.getByRole("button", { name }).click();
  await textOf(page.getByRole("region", { name: "Spend" })).toContain("695K in the last 30 days");
});

it("follows the system's theme until one is chosen", async () => {
  const page = await openConsole(fleet, "/", { colorScheme: "dark" });
  const isDark = () => page.locator("html").evaluate((root) => parseInt(getComputedStyle(root).backgroundColor.slice(4)) < 128);
  expect(await isDark()).toBe(true);
  await page.getByRole("button", { name: "Theme: system" }).click();
  await page.reload();
  await page.getByRole("button", { name: "Theme: light" }).waitFor();
  expect(await isDark()).toBe(false);
});

it.each([
  ["light", "wide", WIDE],
  ["dark", "wide", WIDE],
  ["light", "phone", PHONE],
])("has pages that fit and pass axe's checks: %s, %s", async (colorScheme, size, viewport) => {
  const page = await openConsole(fleet, "/", { colorScheme, viewport });
  await page.evaluate(axe.source);
  for (const [name, [path, text]] of Object.entries(pages)) {
    await visit(page, path);
    await page.getByText(text).first().waitFor();
    const { violations } = await page.evaluate(() => globalThis.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"], preload: false }));
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`));
    expect.soft(found, name).toEqual([]);
    const tooWide = await page
      .locator("html, .page, .scroll, .mission, .viewport")
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className));
    expect.soft(tooWide, name).toEqual([]);
    const folder = process.env.FLEET_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${size}.png`) });
  }
});

it("takes a ruling, which the mission then shows", async () => {
  const page = await openConsole(fleet, pages.ruling[0], { viewport: PHONE });
  await page.getByLabel("Your ruling").fill("Leave the total out.");
  await page.getByRole("button", { name: "Give ruling" }).click();
  await page.getByRole("article").getByRole("link", { name: "Paginate the order history" }).click();
  await textOf(page.getByRole("region", { name: "Arbitrations" })).toMatch(/Ruled.*Leave the total out\./s);
});
