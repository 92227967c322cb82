import { randomId } from "../runtime/ids.ts";
import type { Clone } from "./clone.ts";
import { GitError, type Started } from "./run.ts";

const LOCAL_REF = "refs/fleet/fence";
const ATTEMPTS = 5;
const MOVE = ["update-ref", "--stdin"];
const MOVE_EXPECTED_MS = 60_000;
/** Lets a push land on the branch that a local copy has checked out, as long as that copy is clean. */
const LOCAL_RECEIVER = "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack";

export interface Tenure {
  epoch: number;
  /** Tells this fleet's fence on the remote from another fleet's. */
  name: string;
  /** Throws unless the ledger still says that this epoch is the latest. */
  confirm(): Promise<void>;
}

/**
 * The right to move a project's branches, which only the holder of the latest epoch has.
 *
 * A holder reads a fence, confirms its epoch, and replaces the fence only if it is still what was read. An old holder
 * that pauses anywhere in that sequence finds either the ledger or the fence changed.
 */
export class Fence {
  /** What the remote's fence is known to be; "" for none. */
  private remote?: string;
  private mover?: { started: Started; expiry: NodeJS.Timeout };
  private emptyTree?: string;

  private constructor(
    private readonly clone: Clone,
    private readonly tenure: Tenure,
    private readonly local: string,
  ) {}

  static async seize(clone: Clone, tenure: Tenure): Promise<Fence> {
    const mark = await clone.git.text(["hash-object", "-w", "--stdin"], { input: `epoch ${tenure.epoch} ${randomId()}\n` });
    for (let attempt = 1; ; attempt++) {
      const old = await clone.git.resolve(LOCAL_REF);
      await tenure.confirm();
      try {
        await clone.git.exec(["update-ref", LOCAL_REF, mark, old ?? ""]);
        return new Fence(clone, tenure, mark);
      } catch (error) {
        if (attempt === ATTEMPTS) throw error;
        // Git has waited for the lock each time, so its owner is dead or paused.
        if (attempt === ATTEMPTS - 1) await clone.unlock(`${LOCAL_REF}.lock`);
      }
    }
  }

  /** Starts the git for the next move now, since that is most of what a move costs. The fence is verified only at the move. */
  expectMove(): void {
    this.mover ??= {
      started: this.clone.git.start(MOVE),
      expiry: setTimeout(() => void this.takeMover()().catch(() => {}), MOVE_EXPECTED_MS).unref(),
    };
  }

  /** Sets a local branch, in one transaction that verifies the fence. */
  async move(branch: string, commit: string): Promise<void> {
    const input = `verify ${LOCAL_REF} ${this.local}\nupdate refs/heads/${branch} ${commit}\n`;
    try {
      await this.takeMover()(input);
    } catch {
      await this.tenure.confirm();
      await this.clone.unlock(`refs/heads/${branch}.lock`);
      await this.clone.git.exec(MOVE, { input });
    }
  }

  /** Shuts out any push that an earlier holder was about to make. */
  async seizeRemote(): Promise<void> {
    if (this.remote === undefined) await this.pushAll([]);
  }

  /** Moves a remote branch from `expected` ("" if it must be new). False if someone else has moved it. */
  async push(branch: string, commit: string, expected: string): Promise<boolean> {
    if (await this.clone.usesLfs(commit))
      await this.clone.exchange((env) => this.clone.git.exec(["lfs", "push", "origin", commit], { env }));
    return this.pushAll([{ ref: `refs/heads/${branch}`, commit, expected }]);
  }

  private takeMover(): Started {
    const { mover } = this;
    this.mover = undefined;
    clearTimeout(mover?.expiry);
    return mover?.started ?? this.clone.git.start(MOVE);
  }

  private pushAll(branches: { ref: string; commit: string; expected: string }[]): Promise<boolean> {
    const { git, origin } = this.clone;
    const fenceRef = `refs/fleet/fences/${this.tenure.name}`;
    return this.clone.exchange(async (env) => {
      const look = async (): Promise<(ref: string) => string> => {
        const lines = await git.lines(["ls-remote", "origin", fenceRef, ...branches.map(({ ref }) => ref)], { env });
        await this.tenure.confirm();
        return (ref) => lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0] ?? "";
      };
      let fence = this.remote ?? (await look())(fenceRef);
      this.emptyTree ??= await git.text(["mktree"], { input: "" });
      for (let attempt = 1; ; attempt++) {
        // Git skips the lease of a ref that would not change, so every push has a new mark.
        const mark = await git.text(["commit-tree", this.emptyTree], { input: `Fleet epoch ${this.tenure.epoch} ${randomId()}\n` });
        const updates = [{ ref: fenceRef, commit: mark, expected: fence }, ...branches];
        const leases = updates.map(({ ref, expected }) => `--force-with-lease=${ref}:${expected}`);
        const args = ["--atomic", "--no-verify", "--recurse-submodules=no", ...(origin.local ? [LOCAL_RECEIVER] : []), ...leases, "origin"];
        const result = await git.exec(["push", ...args, ...updates.map(({ ref, commit }) => `${commit}:${ref}`)], { env, allow: [1, 128] });
        const at = result.code === 0 ? () => mark : await look();
        if (at(fenceRef) === mark) {
          this.remote = mark;
          return true;
        }
        if (branches.some(({ ref, commit, expected }) => ![commit, expected].includes(at(ref)))) return false;
        if (at(fenceRef) === fence || attempt === ATTEMPTS) throw new GitError("push", result);
        fence = at(fenceRef);
      }
    });
  }
}
