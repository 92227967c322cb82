import { accepted } from "../../../shared/bus/calls.ts";
import { treeOf } from "../../../shared/git/history.ts";
import { readCopiedFiles, recipeOf, verifyRecipe } from "../../../shared/runtime/copied-files.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import { chooseHost } from "../hosts.ts";

export interface Verdict {
  passed: boolean;
  output: string;
}

/** Names the run that a commit still needs, if any. A pass holds for one tree, and only for the same command in the same kind of checkout. */
async function runNeeded(captain: Captain, commit: string): Promise<string | undefined> {
  const { ledger, config } = captain;
  if (config.verify === undefined) return undefined;
  const tree = await treeOf((await captain.repository()).git, commit);
  const { runtime } = captain.station;
  const recipe = recipeOf(runtime.config(), config, await readCopiedFiles(runtime.home, captain.name, config));
  const run = `${tree} ${verifyRecipe(recipe, config.verify)}`;
  return ledger.project.open.some((mission) => ledger.open(mission)?.verified.includes(run)) ? undefined : run;
}

export const hasPassed = async (captain: Captain, commit: string): Promise<boolean> => !(await runNeeded(captain, commit));

/**
 * Has a Pod host run the project's `verify` on a commit, since that runs code that agents wrote. A pass is recorded in
 * `mission`, and a failure only in `failures`, so that a later attempt can get past a flaky test.
 */
export async function verify(captain: Captain, commit: string, mission?: string, failures = new Map<string, Verdict>()): Promise<Verdict> {
  const run = await runNeeded(captain, commit);
  if (!run) return { passed: true, output: "" };
  if (failures.has(run)) return failures.get(run)!;
  const { runtime, depot } = captain.station;
  const [instance] = await Promise.all([chooseHost(runtime), depot.share(captain.name, commit)]);
  const job = { id: randomId(), project: captain.name, commit };
  for (;;) {
    captain.signal.throwIfAborted();
    const { result } = accepted(await captain.bus.calls.call("pod", "verify", job, { instance }));
    // The Pod host has its own fleet.yaml and copied files, which may differ from this host's.
    const reusable = result?.passed && run.endsWith(` ${result.recipe}`);
    if (reusable && mission) await captain.decide(mission, (draft) => draft.add({ type: "tree-verified", tree: run }));
    if (result?.passed === false) failures.set(run, result);
    if (result) return result;
  }
}
