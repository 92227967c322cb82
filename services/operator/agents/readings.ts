import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Workplace } from "../../../shared/agent/conversation.ts";
import { Depot } from "../../../shared/git/depot.ts";
import { type Environment, Git } from "../../../shared/git/run.ts";
import { ensureWorktree, gitDirOf, removeWorktree } from "../../../shared/git/worktrees.ts";
import { isRefusal, type Refusal } from "../../../shared/protocol/refusal.ts";
import { isEndedSortie, type Round, type Sortie } from "../../../shared/protocol/sortie.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Reading } from "../rules/prompts.ts";

const CLONE_MS = 120_000;

export interface Desk {
  reading: Reading;
  workplace?: Workplace;
  /** Gives back what was made for this one turn. */
  clear?: () => Promise<void>;
}

/** A Pod's branch is on its own host. Elsewhere, its last report stands for it. */
const byCommits = (round: Round): Round => ({
  ...round,
  pods: round.pods.map((pod) => ({ ...pod, branch: pod.report?.commit ?? pod.start })),
});

/** Finds the code that a specialist is to read: the Captain's own checkouts, or in a cluster a copy on this host. */
export class Readings {
  private readonly depot: Depot;

  constructor(
    private readonly runtime: Runtime,
    private readonly env: Environment,
  ) {
    this.depot = new Depot(runtime, env);
  }

  /** `key` names the conversation. */
  async open(key: string, project: string, sortie: Sortie | undefined): Promise<Desk | Refusal> {
    const { bus, home, clustered } = this.runtime;
    const git = new Git(home.checkout(project), this.env);
    const at = (directory: string): Workplace => ({ directory, gitDir: gitDirOf(git) });
    const live = sortie && !isEndedSortie(sortie) ? sortie : undefined;
    const round = live?.rounds.find(({ number }) => number === live.active);

    if (clustered && live && round?.head) {
      const reports = round.pods.flatMap(({ report, life }) => (report && life === "live" ? [report.commit] : []));
      for (const commit of [round.base!, ...reports]) await this.depot.obtain(project, commit);
      return this.copy(key, git, round.head, { project, sortie: { ...live, rounds: live.rounds.map(byCommits) } });
    }
    const worktree = live && home.worktree(project, live.mission);
    if (worktree && existsSync(join(worktree, ".git"))) return { reading: { project, sortie }, workplace: at(worktree) };

    const base = await bus.calls.call("captain", "checkout", { project }, { timeoutMs: CLONE_MS });
    if (isRefusal(base)) return base;
    return clustered ? this.copy(key, git, base.commit, { project }) : { reading: { project }, workplace: at(git.directory) };
  }

  private async copy(key: string, git: Git, commit: string, reading: NonNullable<Reading>): Promise<Desk> {
    const directory = this.runtime.home.path("projects", reading.project, "readings", key);
    const clear = (): Promise<void> => removeWorktree(git, directory);
    await this.depot.obtain(reading.project, commit);
    await clear();
    await ensureWorktree(git, directory, { commit });
    return { reading, workplace: { directory, gitDir: gitDirOf(git) }, clear };
  }
}
