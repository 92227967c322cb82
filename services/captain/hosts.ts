import { isRefusal } from "../../shared/protocol/refusal.ts";
import type { Runtime } from "../../shared/runtime/service.ts";

/** The Pod host with the most room. `preferred`, which may hold prepared checkouts, wins as long as it has any. */
export async function chooseHost({ bus, clustered, host }: Runtime, preferred?: string): Promise<string> {
  if (!clustered) return host;
  const rooms = await Promise.all(
    (await bus.calls.instances("pod")).map(async (instance) => {
      const room = await bus.calls.call("pod", "room", {}, { instance, impatient: true, timeoutMs: 1000 }).catch(() => undefined);
      return !room || isRefusal(room) || room.draining ? [] : [{ instance, free: room.free }];
    }),
  );
  const open = rooms.flat().sort((a, b) => b.free - a.free);
  const chosen = open.find(({ instance, free }) => instance === preferred && free > 0) ?? open[0];
  if (!chosen) throw new Error("No Pod host is taking work. Start one with `fleet run pod`.");
  return chosen.instance;
}

/** Whether a Pod host is there. */
export const answers = ({ bus }: Runtime, host: string): Promise<boolean> =>
  bus.calls.call("pod", "room", {}, { instance: host, timeoutMs: 3000 }).then(
    () => true,
    () => false,
  );
