import { UnreachableError } from "../../shared/bus/calls.ts";
import type { Depot } from "../../shared/git/depot.ts";
import { causeOf, isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Site } from "./checkout/site.ts";
import { survey, uncommittedPaths } from "./checkout/survey.ts";
import { copiesRefusal, reportRefusal } from "./rules/work.ts";
import { branchOf, hasPod, type Slot } from "./slots.ts";

/** Copied files that any commit since the Pod's start has added, even if a later one deleted them. */
async function committedCopies({ git, slot }: Site, head: string): Promise<string[]> {
  const paths = Object.keys(slot.furnishing?.copied ?? {});
  if (paths.length === 0) return [];
  const log = ["log", "--full-history", "--diff-merges=combined", "--name-only", "--no-renames", "--format=", "-z"];
  const names = await git.text([...log, head, `^${slot.commit}`, "--not", "--remotes", "--", ...paths], {
    env: { GIT_LITERAL_PATHSPECS: "1" },
  });
  return paths.filter((path) => names.split(/[\0\n]/).includes(path));
}

async function commitToReport(site: Site, branch: string): Promise<string | Refusal> {
  try {
    const state = await survey(site, { branch });
    const refusal = reportRefusal(state, await uncommittedPaths(site, state), branch);
    if (refusal) return refusal;
    const copies = await committedCopies(site, state.head);
    return copies.length > 0 ? copiesRefusal(copies) : state.head;
  } catch (error) {
    return refuse(
      "uncommitted-changes",
      `Git cannot tell whether everything is committed: ${causeOf(error)}\nMend that, then report again.`,
    );
  }
}

/** Passes Pods' tool calls to their Captains. */
export class PodTools {
  /** The captain instance that last asked after each Pod. Any other may be paused, and hold a call until it times out. */
  readonly captains = new WeakMap<Slot, string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly depot: Depot,
  ) {}

  async call(site: Site, tool: string, input: unknown): Promise<object | Refusal> {
    const { slot } = site;
    if (!hasPod(slot)) return refuse("not-briefed", "You have no task yet. Wait for a prompt.");
    const commit = tool === "report" ? await commitToReport(site, branchOf(slot)) : undefined;
    if (isRefusal(commit)) return commit;
    const { project, mission, id } = slot.pod;
    if (commit) await this.depot.share(project, commit, slot.commit);
    const { calls } = this.runtime.bus;
    const request = { project, mission, pod: id, host: this.runtime.host, tool, input, commit };
    return calls.call("captain", "podTool", request, { instance: this.captains.get(slot), impatient: true }).catch((error: unknown) => {
      if (error instanceof UnreachableError) return calls.call("captain", "podTool", request);
      throw error;
    });
  }
}
