// Prints how long each step took. It asserts only that the page draws a small part of what it holds.
import { beforeAll, expect, it } from "vitest";
import { sortieKey, VIEWS } from "../../shared/protocol/views.ts";
import { startFleet, toFirstTurn, toSealed } from "../harness/fleet.ts";
import { connectAs } from "../harness/logins.ts";
import { blankPage, linkTo, openConsole, signIn, textOf, visit } from "./console.ts";

const AT_ONCE = 250;

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
  fleet.addProject("api");
});

async function repeat(count, job) {
  for (let from = 0; from < count; from += AT_ONCE) await Promise.all(Array.from({ length: AT_ONCE }, (_, index) => job(from + index)));
}

async function timed(what, step) {
  const start = performance.now();
  await step();
  console.log(`${what}: ${Math.round(performance.now() - start)} ms`);
}

/** Looks at every frame, where Playwright's own waits back off to half a second. */
const shows = (page, text) =>
  page.waitForFunction((wanted) => globalThis.document.body.innerText.includes(wanted), text, { timeout: 60_000 });
const elements = (page) => page.locator("*").count();

it("lists 2,000 missions", async () => {
  const { mission: model } = await toSealed(fleet, "api");
  await fleet.json("archive", model);
  const [operator, captain] = await Promise.all([connectAs(fleet, "operator"), connectAs(fleet, "captain")]);
  const [mission, sortie] = await Promise.all([
    operator.views.get(VIEWS.mission, model),
    captain.views.get(VIEWS.sortie, sortieKey(model, "api")),
  ]);
  await repeat(2000, async (index) => {
    const [id, at, stored] = [`copy${index}`, Date.now() - (index + 1) * 3600_000, { seq: 0, revision: 0 }];
    await operator.views.save(VIEWS.mission, id, { ...stored, state: { ...mission, id, title: `Chore ${index + 1}.`, openedAt: at } });
    await captain.views.save(VIEWS.sortie, sortieKey(id, "api"), { ...stored, state: { ...sortie, mission: id, changedAt: at } });
  });

  const page = await blankPage();
  // Chromium starts a process for a new site, which is not the console's time.
  await page.goto(new URL("/healthz", await linkTo(fleet)).href);
  await timed("2,000 missions, from the link, first time", () => signIn(page, fleet, "/missions").then(() => shows(page, "Chore 1.")));
  await timed("2,000 missions, reload", () => page.reload().then(() => shows(page, "Chore 1.")));
  await textOf(page.getByRole("button", { name: /^All/ })).toContain("2,001");
  expect(await elements(page)).toBeLessThan(1000);

  const list = page.getByRole("region", { name: "Missions" });
  await timed("scroll to the last", () => list.evaluate((each) => each.scrollTo(0, 1e7)).then(() => shows(page, "Chore 2000.")));
  await timed("search", () =>
    page
      .getByRole("searchbox")
      .fill("chore 1234")
      .then(() => shows(page, "Chore 1234.")),
  );
  await page.getByRole("searchbox").fill("");
  await timed("a new mission appears", () => fleet.ask("api", "The newest").then(() => shows(page, "The newest")));

  await page.keyboard.press("Escape");
  for (let row = 0; row < 42; row++) await page.keyboard.press("j", { delay: 20 });
  await textOf(page.locator(":focus")).toContain("Chore 40.");
});

it("follows a transcript of 50,000 lines", { timeout: 240_000 }, async () => {
  const turn = await toFirstTurn(fleet, "api");
  const { mission, transcript } = turn;
  const captain = await connectAs(fleet, "captain");
  const kinds = ["message", "tool", "result"];
  await repeat(50_000, (index) =>
    captain.transcripts.append(mission, transcript, {
      at: Date.now(),
      kind: kinds[index % 3],
      text: `Step ${index + 1}. ${"Some words. ".repeat(index % 20)}`,
    }),
  );

  const page = await openConsole(fleet, "/fleet");
  await timed("50,000 lines, to the last", async () => {
    await timed("50,000 lines, to the first on screen", () =>
      visit(page, `/missions/${mission}/agents/${transcript}`).then(() => shows(page, "Step ")),
    );
    await shows(page, "Step 50000.");
  });
  expect(await elements(page)).toBeLessThan(1000);
  await timed("a new line appears", () => turn.startToolCall("npm run newest").then(() => shows(page, "npm run newest")));

  // A reader who has scrolled away is left there.
  const lines = page.getByRole("region", { name: "Transcript" });
  await lines.press("Home");
  await expect.poll(() => lines.evaluate(({ scrollTop }) => scrollTop)).toBe(0);
  await turn.startToolCall("npm run unseen");
  await shows(page, "50,003 steps");
  await textOf(lines).toContain("Step 1.");
  await timed("back to the latest", () =>
    page
      .getByRole("button", { name: "Latest" })
      .click()
      .then(() => shows(page, "npm run unseen")),
  );
  await timed("search", () =>
    page
      .getByRole("searchbox")
      .fill("step 31416.")
      .then(() => shows(page, "1 of 50,003 steps")),
  );
  await textOf(lines).toContain("Step 31416.");
});
