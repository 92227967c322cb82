import { fullDisk } from "../../../shared/runtime/disk.ts";
import type { Home } from "../../../shared/runtime/home.ts";
import type { Child } from "./child.ts";

const MOST_FAILURES = 3;

/**
 * Restarts a NATS that runs but whose streams cannot be read, as the gateway's probe reports. After one write to a full disk,
 * nats-server stays like that even when there is room again.
 */
export function watchStore(home: Home, nats: Child, gateway: Child, note: (news: string) => void): void {
  let failures = 0;
  nats.on("change", () => (failures = 0));
  gateway.on("message", ({ storeAnswers }) => {
    if (storeAnswers === undefined) return;
    failures = storeAnswers || nats.record.state !== "running" ? 0 : failures + 1;
    if (failures < MOST_FAILURES) return;
    const full = fullDisk(home);
    if (!full || failures === MOST_FAILURES) note(full ?? "NATS has stopped answering.");
    if (!full) nats.signal("SIGKILL");
  });
}
