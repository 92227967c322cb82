import type { Runtime } from "../../../shared/runtime/service.ts";

/** Has the other instances of this service end their turns in a mission. One that is gone has none. */
export async function interruptElsewhere({ bus, clustered, instance: self, log }: Runtime, mission: string): Promise<void> {
  if (!clustered) return;
  const others = (await bus.calls.instances("operator")).filter((instance) => instance !== self);
  const tell = (instance: string): Promise<unknown> =>
    bus.calls
      .call("operator", "interrupt", { mission }, { instance, impatient: true, timeoutMs: 3000 })
      .catch((err: unknown) => log.warn({ err, mission, instance }, "could not interrupt another instance's turns"));
  await Promise.all(others.map(tell));
}
