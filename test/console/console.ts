// One Chromium for the file. Each page is closed after its test, which fails if the page had a fault.
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium, newPage, signIn } from "./browser.ts";

export * from "./browser.ts";

let browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser?.close());

export async function blankPage(options) {
  const page = await newPage(browser, options);
  onTestFinished(async () => {
    await page.context().close();
    expect(page.faults).toEqual([]);
  });
  return page;
}

export const openConsole = async (fleet, path, options) => signIn(await blankPage(options), fleet, path);

/** Waits for an element's text: `await textOf(locator).toContain("…")`. */
export const textOf = (locator) => expect.poll(async () => (await locator.allInnerTexts()).join("\n"));
