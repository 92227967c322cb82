import { setTimeout as delay } from "node:timers/promises";
import { type Identity, isAlive } from "../../../shared/runtime/supervision.ts";

/** Ends a process that is not our child: politely, then by force. The system gives no notice of such a process's end. */
export async function endProcess(target: Identity, patienceMs: number): Promise<void> {
  const send = (signal: NodeJS.Signals): void => {
    try {
      if (isAlive(target)) process.kill(target.pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
  };
  const deadline = Date.now() + patienceMs;
  send("SIGTERM");
  send("SIGCONT");
  while (isAlive(target)) {
    if (Date.now() > deadline) send("SIGKILL");
    await delay(10);
  }
}

/** Ends whatever a supervisor that was killed has left, which would otherwise share its store with the next one's. */
export async function endLeftovers(processes: { process?: Identity }[] = []): Promise<void> {
  await Promise.all(processes.flatMap(({ process }) => (process ? [endProcess(process, 6000)] : [])));
}
