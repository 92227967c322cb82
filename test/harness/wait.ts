import { setTimeout } from "node:timers/promises";

export const WAIT_MS = Number(process.env.FLEET_TEST_WAIT_MS ?? 30_000);

/** Gives the first truthy result of `probe`. `what` may be a function, to describe the last thing seen. */
export async function waitFor(what, probe, timeoutMs = WAIT_MS) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 250)) {
    const result = await probe();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${typeof what === "function" ? what() : what}.`);
    await setTimeout(pause);
  }
}
