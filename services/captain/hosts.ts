import type { CallOutput } from "../../shared/protocol/calls.ts";
import { isRefusal } from "../../shared/protocol/refusal.ts";
import type { Runtime } from "../../shared/runtime/service.ts";

const ANSWER_MS = 3000;
const ROLL_CALLS = 10;

/** A busy host can miss a roll call, so each one that has answered is asked by name until it falls silent. */
const known = new Set<string>();

async function roomOf({ bus }: Runtime, instance: string): Promise<CallOutput<"pod", "room"> | undefined> {
  const room = await bus.calls.call("pod", "room", {}, { instance, impatient: true, timeoutMs: ANSWER_MS }).catch(() => undefined);
  if (room && !isRefusal(room)) return room;
  known.delete(instance);
  return undefined;
}

/** Whether a Pod host is there. Throws when it is this process that has lost the bus. */
export async function answers(runtime: Runtime, host: string): Promise<boolean> {
  if (await roomOf(runtime, host)) return true;
  if (!(await runtime.bus.answers())) throw new Error("NATS does not answer.");
  return false;
}

/** The Pod host with the most room. `preferred`, which may hold prepared checkouts, wins as long as it has any. */
export async function chooseHost(runtime: Runtime, preferred?: string): Promise<string> {
  if (!runtime.clustered) return runtime.host;
  const isOpen = (room: CallOutput<"pod", "room"> | undefined): room is CallOutput<"pod", "room"> => room?.draining === false;
  const first = preferred === undefined ? undefined : await roomOf(runtime, preferred);
  if (isOpen(first) && first.free > 0) return preferred!;

  for (let call = 0; call < ROLL_CALLS; call++) {
    for (const host of await runtime.bus.calls.instances("pod")) known.add(host);
    const rooms = await Promise.all([...known].map(async (host) => ({ host, room: await roomOf(runtime, host) })));
    const [best] = rooms.flatMap(({ host, room }) => (isOpen(room) ? [{ host, ...room }] : [])).sort((a, b) => b.free - a.free);
    // Before a Pod is queued behind others, a host with room gets a few more chances to be heard.
    if (best && (best.free > 0 || call >= 2)) return best.host;
  }
  throw new Error("No Pod host is taking work. Start one with `fleet run pod`, or end a drain with `fleet drain --undo`.");
}
