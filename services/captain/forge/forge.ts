import type { Environment, Git } from "../../../shared/git/run.ts";
import type { ProjectConfig } from "../../../shared/protocol/config.ts";
import type { Refusal } from "../../../shared/protocol/refusal.ts";
import type { Check } from "../../../shared/protocol/request.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";

export type ForgeRuntime = Pick<Runtime, "home" | "config" | "log" | "secrets">;

/** A pull request as Fleet last knew it. With plain git, this record is all there is beside the branch. */
export interface Pull {
  number: number;
  branch: string;
  target: string;
  /** The head that was last seen on the remote branch. */
  head: string;
  /** The commit that the round's own patch starts from. */
  base: string;
}

export interface Proposal {
  branch: string;
  target: string;
  title: string;
  body: string;
  draft: boolean;
  reviewers: string[];
  /** The number to give it where no forge counts them. */
  nextNumber: number;
}

export interface ForgeCheck extends Check {
  /** Differs for each run of a check. */
  id: string;
  url?: string;
}

/** A review with its inline comments, or one comment that stands alone. */
export interface Feedback {
  id: string;
  author: string;
  verdict: "changes-requested" | "commented";
  comments: { id: string; text: string; path?: string; line?: number }[];
}

export interface PullState {
  state: "open" | "merged" | "closed";
  /** For a merged pull request, the head that was merged. */
  head: string;
  target: string;
  draft: boolean;
  /** Null while the forge is still working it out. */
  conflicted: boolean | null;
  /** Of the head commit, from check runs and statuses alike. */
  checks: ForgeCheck[];
  /** Whether someone with write access has asked for changes and not yet withdrawn that. */
  changesRequested: boolean;
  /** From people with write access and allow-listed bots only; never Fleet's own, and never a bare approval. */
  feedback: Feedback[];
}

export interface Landing {
  head: string;
  method: ProjectConfig["mergeMethod"];
  title: string;
}

/** Runs the write that lands a pull request, unless the landing has been called off; nothing can call it off meanwhile. */
export type Guard = <T>(write: () => Promise<T>) => Promise<T | Refusal>;

/** Where pull requests live. Every write is safe to repeat. Faults have messages that name the cause and the fix. */
export interface Forge {
  /** Whether checks may still appear on a commit that has none yet. */
  readonly runsChecks: boolean;
  /** Opens the pull request for a branch that has been pushed, or adopts the one that the branch has. */
  ensurePull(proposal: Proposal): Promise<{ number: number; url: string }>;
  look(pull: Pull): Promise<PullState>;
  retarget(pull: Pull, target: string): Promise<void>;
  /** Sets Fleet's own section of the description, and leaves the rest as people have it. */
  setLinks(pull: Pull, markdown: string): Promise<void>;
  /** Comments once per `key`. With `replyTo`, the id of a comment in some `Feedback`, in that comment's thread. */
  comment(pull: Pull, key: string, markdown: string, replyTo?: string): Promise<void>;
  close(pull: Pull): Promise<void>;
  /** The end of a failed check's log, or whatever else the forge says about it. */
  logOf(check: ForgeCheck): Promise<string>;
  rerun(check: ForgeCheck): Promise<Refusal | undefined>;
  /** Lands exactly `head`. `pending` means that a merge queue has it; ask again, or `look`, to learn how that ends. */
  land(pull: Pull, landing: Landing, guard: Guard): Promise<"merged" | "pending" | Refusal>;
}

/** What a forge may use of the Captain's own clone. */
export interface Workbench {
  git: Git;
  /** Fetches, and gives the heads of the remote's branches by name. */
  fetch(): Promise<Map<string, string>>;
  /** Moves a remote branch under the fence. False if it is no longer at `expected`. */
  push(branch: string, commit: string, expected: string): Promise<boolean>;
  /** Runs the project's `verify`, if it has one. */
  verify(commit: string): Promise<{ passed: boolean; output: string }>;
}

/** A project's `source`, resolved. */
export interface Remote {
  /** What git clones from and pushes to. It never holds a credential. */
  url: string;
  /** Whether `url` is a folder on this host. */
  local: boolean;
  /** owner/repo in lower case, when the remote is on the configured GitHub. */
  repository: string | null;
  /** Credentials for git, as environment variables. */
  gitEnv(): Promise<Environment>;
  forge(workbench: Workbench): Forge;
}
