import { accepted } from "../../../shared/bus/calls.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import { chooseHost } from "../hosts.ts";

export interface Verdict {
  passed: boolean;
  output: string;
}

/** Has a Pod host run the project's `verify` on a commit, since that runs code that agents wrote. */
export async function verify(captain: Captain, commit: string): Promise<Verdict> {
  if (captain.config.verify === undefined) return { passed: true, output: "" };
  const { runtime, depot } = captain.station;
  const [instance] = await Promise.all([chooseHost(runtime), depot.share(captain.name, commit)]);
  const job = { id: randomId(), project: captain.name, commit };
  for (;;) {
    captain.signal.throwIfAborted();
    const { result } = accepted(await captain.bus.calls.call("pod", "verify", job, { instance }));
    if (result) return result;
  }
}
