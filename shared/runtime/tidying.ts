import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const EVERY_MS = 30_000;
const IDLE_SHARE = 0.01;
const WORTHWHILE_BYTES = 8 * 2 ** 20;

/** Collects garbage once a burst of work is over. V8 may otherwise hold that memory until the next burst. */
export function tidyWhenIdle(): void {
  let since = performance.eventLoopUtilization();
  let least = getHeapStatistics().total_physical_size;
  setInterval(() => {
    const { utilization } = performance.eventLoopUtilization(since);
    const size = getHeapStatistics().total_physical_size;
    least = Math.min(least, size);
    if (utilization < IDLE_SHARE && size > least + WORTHWHILE_BYTES) {
      setFlagsFromString("--expose-gc");
      (runInNewContext("gc") as () => void)();
      least = getHeapStatistics().total_physical_size;
    }
    since = performance.eventLoopUtilization();
  }, EVERY_MS).unref();
}
