import { causeOf } from "../protocol/refusal.ts";
import { type Machine, profileOf } from "./profiles/profile.ts";

export { sandboxProblem } from "./sandbox/bubblewrap.ts";

/** Why an agent cannot start here (unknown, missing, no login), with the fix. It starts nothing, so it cannot tell that a login has expired. */
export function agentProblem(name: string, machine: Machine): string | undefined {
  try {
    profileOf(name, machine);
    return undefined;
  } catch (error) {
    return causeOf(error);
  }
}
