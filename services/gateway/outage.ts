import { setTimeout as delay } from "node:timers/promises";
import { refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import { STREAMS } from "../../shared/protocol/subjects.ts";
import { fullDisk } from "../../shared/runtime/disk.ts";
import type { Runtime } from "../../shared/runtime/service.ts";

const PROBE_MS = 5000;

/** The cause behind a failed request, when it lies deeper than the service that failed. */
export async function outageOf({ bus, home, clustered }: Runtime): Promise<Refusal | undefined> {
  const full = !clustered && fullDisk(home);
  if (full) return refuse("disk-full", full);
  if (await bus.answers()) return undefined;
  return refuse("bus-unreachable", "NATS does not answer, so this may not have been stored. See `fleet ps` and logs/nats.log in the home.");
}

/** Tells the supervisor of each time that the streams cannot be read, and of the first time that they can again. */
export async function probeStore({ bus }: Runtime, tell: (message: { storeAnswers: boolean }) => void): Promise<never> {
  for (let answered = true; ;) {
    await delay(answered ? PROBE_MS : PROBE_MS / 5, undefined, { ref: false });
    const reads = await Promise.allSettled(Object.values(STREAMS).map((stream) => bus.streams.last(stream, "fleet.probe")));
    const storeAnswers = reads.every(({ status }) => status === "fulfilled");
    if (!storeAnswers || !answered) tell({ storeAnswers });
    answered = storeAnswers;
  }
}
