import { chromium } from "playwright-core";
import which from "which";

export const WIDE = { width: 1360, height: 860 };
export const PHONE = { width: 375, height: 720 };

export const launchChromium = () =>
  chromium.launch({ executablePath: which.sync("chromium"), args: ["--disable-gpu", "--disable-quic"], timeout: 90_000 });

export const linkTo = async (fleet, mission) => (await fleet.api.send("POST", "/console/links", { mission })).url;

/** A page in a new profile. `page.faults` collects script errors, breaches of the page's policy, and requests to anywhere else. */
export async function newPage(browser, options = {}) {
  const context = await browser.newContext({ viewport: WIDE, locale: "en-GB", reducedMotion: "reduce", ...options });
  const page = await context.newPage();
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) page.faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.isNavigationRequest() && new URL(request.url()).origin !== new URL(page.url()).origin) page.faults.push(request.url());
  });
  return page;
}

/** Goes to one of the console's pages without a reload. */
export const visit = (page, path) => page.evaluate((hash) => void (globalThis.location.hash = hash), path);

export async function signIn(page, fleet, path = "/") {
  await page.goto(`${await linkTo(fleet)}${path}`);
  await page.getByText("Live", { exact: true }).waitFor({ state: "attached" });
  return page;
}
