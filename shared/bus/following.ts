import type { Stop } from "./streams.ts";

/** What `read` gives after a seq, and then whatever it gives each time `watch` rings, until `signal` aborts. */
export async function* following<T extends { seq: number }>(
  watch: (ring: () => void) => Stop,
  read: (after: number) => AsyncIterable<T>,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<T> {
  let news = true;
  let wake = (): void => {};
  const ring = (): void => {
    news = true;
    wake();
  };
  const stop = watch(() => {
    // The live copy can overtake the stored one, so look again shortly.
    ring();
    setTimeout(ring, 50).unref();
  });
  const afterReconnect = setInterval(ring, 5000);
  signal.addEventListener("abort", ring);
  try {
    while (!signal.aborted) {
      if (!news) await new Promise<void>((resolve) => (wake = resolve));
      news = false;
      for await (const item of read(after)) {
        after = item.seq;
        yield item;
      }
    }
  } finally {
    stop();
    clearInterval(afterReconnect);
    signal.removeEventListener("abort", ring);
  }
}
