import { beforeAll, expect, it, onTestFinished } from "vitest";
import { nextTurn, startFleet, toFirstTurn, toSealed } from "../harness/fleet.ts";
import { openConsole, textOf } from "./console.ts";

let fleet, api;
beforeAll(async () => {
  fleet = await startFleet();
  api = fleet.addProject("api");
});

async function proposal(plan, text) {
  const turn = await toFirstTurn(fleet, "api", text);
  await turn.must("propose_plan", { plan });
  return { turn, request: await fleet.request(turn.mission, "plan") };
}

const button = (page, name) => page.getByRole("button", { name, exact: true });
const pane = (page) => page.getByRole("article");

it("shows a plan as it arrives, and approves it with one click, on the record", async () => {
  const page = await openConsole(fleet);
  await page.getByText("Nothing waits on you").waitFor();
  const { request } = await proposal("Add **one** route.");
  await textOf(pane(page)).toContain("Add one route.");
  await expect.poll(() => page.title()).toBe("(1) Fleet");

  await button(page, "Approve plan").click();
  await textOf(pane(page).getByRole("status")).toContain("Approved");
  expect((await fleet.show(request)).decision).toMatchObject({ verdict: "approved", by: { surface: "console" } });
  await page.getByRole("link", { name: "Done" }).click();
  await page.getByText("Nothing waits on you").waitFor();
});

it("shows a merge with its diff, and lands it", async () => {
  const { mission } = await toSealed(fleet, "api", { files: { "health.txt": "all is well\n" } });
  const page = await openConsole(fleet);
  await textOf(page.getByRole("region", { name: "Changes" })).toMatch(/health\.txt.*all is well/s);
  await button(page, "Approve and land").click();
  await fleet.untilRound(mission, "api", "merged");
  expect(api.read("health.txt")).toContain("all is well");
});

it("is worked by keyboard alone, and no single key decides", async () => {
  const first = await proposal("The first plan.", "First");
  const second = await proposal("The second plan.", "Second");
  const page = await openConsole(fleet);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await textOf(pane(page)).toContain("The first plan.");
  await press("j", "Enter");
  await textOf(pane(page)).toContain("The second plan.");
  await press("r", "Tab", "Enter");
  await textOf(page.getByRole("alert")).toContain("Give a reason");
  await page.keyboard.type("Make it a flag, in a few files");
  await press("Control+Enter", "Tab", "Enter");
  await textOf(page.locator(":focus")).toBe("Next request");
  expect((await fleet.show(second.request)).decision).toMatchObject({ verdict: "rejected", text: "Make it a flag, in a few files" });

  await press("Enter");
  await textOf(pane(page)).toContain("The first plan.");
  await press("a");
  await textOf(page.locator(":focus")).toBe("Approve plan");
  expect((await fleet.show(first.request)).state).toBe("open");
  await press("Enter");
  await nextTurn(fleet, first.turn, /approved/);

  await press("?");
  await textOf(page.getByRole("dialog")).toContain("New mission");
  await press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await press("m");
  await page.getByRole("searchbox").waitFor();
  await press("/");
  await page.keyboard.type("second");
  await expect.poll(() => page.locator("[data-row]:visible").count()).toBe(1);
  await press("Escape", "j", "Enter");
  await textOf(page.getByRole("heading", { level: 1 })).toBe("Second");
});

it("takes the answer to a question", async () => {
  const turn = await toFirstTurn(fleet, "api");
  await turn.must("ask_council", { question: "Which date format?" });
  const page = await openConsole(fleet);
  await page.getByLabel("Your answer").fill("ISO 8601");
  await page.keyboard.press("Control+Enter");
  expect((await nextTurn(fleet, turn, "ISO 8601")).prompt).toContain("Which date format?");
});

it("does not put a revised plan under the button of the one that was read", async () => {
  const { turn, request } = await proposal("Read this one.");
  const page = await openConsole(fleet, `/requests/${request.id}`);
  await button(page, "Approve plan").waitFor();
  await turn.must("propose_plan", { plan: "Something else." });
  await textOf(pane(page).getByRole("status")).toContain("Lapsed");
  expect(await button(page, "Approve plan").count()).toBe(0);
  await page.getByRole("link", { name: "Next request" }).click();
  await textOf(pane(page)).toContain("Something else.");
});

it("shows an agent's markup as text, hides none of it, and loads nothing that it names", async () => {
  const markup = ["<b>bold</b>", "<script>document.title = 'ran'</script>", "<!-- a comment -->", "[//]: # (an aside for the Pod)"];
  const links =
    "![a chart](https://example.invalid/chart.png) [run](javascript:void(0)) [docs](https://example.invalid/docs) &copy; \u202e";
  const { request } = await proposal([...markup, links].join("\n\n"), "<i>Slanted</i>");
  const page = await openConsole(fleet, `/requests/${request.id}`);
  for (const text of [...markup, "<i>Slanted</i>", "[image: a chart]", "© <U+202E>"]) await textOf(pane(page)).toContain(text);
  expect(await pane(page).locator("b, i, script, img").count()).toBe(0);
  expect(await page.locator(".prose a").evaluateAll((all) => all.map(({ href }) => href))).toEqual([
    "https://example.invalid/chart.png",
    "https://example.invalid/docs",
  ]);
  await button(page, "Show source").click();
  await textOf(pane(page)).toContain("[run](javascript:void(0))");
});

it("offers no decision where only Slack decides", async () => {
  const { request } = await proposal("For Slack.");
  fleet.configure((config) => (config.decisions = "slack"));
  onTestFinished(() => fleet.configure((config) => delete config.decisions));
  const page = await openConsole(fleet, `/requests/${request.id}`);
  await textOf(pane(page)).toContain("only in Slack");
  expect(await button(page, "Approve plan").count()).toBe(0);
});
