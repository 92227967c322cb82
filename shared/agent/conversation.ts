import type { Author } from "../protocol/names.ts";
import type { Refusal } from "../protocol/refusal.ts";
import type { Tools } from "../protocol/tools.ts";
import type { Activity, TurnOutcome } from "../protocol/turn.ts";

/** The part of the file system that an agent or a command works in. */
export interface Workplace {
  /** The working directory. */
  directory: string;
  /** The `.git` folder of the default checkout that `directory` is, or is a worktree of. */
  gitDir?: string;
  /** Makes the checkout writable, with the branches in this one folder (such as `refs/heads/fleet/pods/a1`). */
  ownRefs?: string;
  /** Further folders to read, at the same paths. */
  readable?: string[];
  env?: Record<string, string>;
}

export interface ConversationSpec {
  /** Unique on the host and stable across restarts: it names the private home in which the agent keeps its session. */
  key: string;
  /** Read at each turn, as is `transcript`, so both may be getters. */
  author: Author;
  mission: string;
  project?: string;
  /** A key of `agents`, or a built-in. Default: the project's, or the fleet's. */
  agent?: string;
  /** The transcript's name within the mission. */
  transcript: string;
  workplace: Workplace;
  tools: Tools;
  /** Gets input that has passed the tool's schema, with secrets redacted. */
  call(tool: string, input: unknown): Promise<object | Refusal>;
}

export interface Prompt {
  text: string;
  images?: { mimeType: string; data: Uint8Array }[];
}

export interface TurnRequest {
  /** Called once the agent is up. `fresh` means that it remembers nothing, so it needs its instructions. */
  prompt(fresh: boolean): Promise<Prompt> | Prompt;
  onActivity?(activity: Activity): void;
}

/** One agent's conversation. Its process is started or resumed for a turn, and given up while it waits. */
export interface Conversation {
  /** One at a time. Never rejects: whatever goes wrong is the outcome's `failure`. */
  turn(request: TurnRequest): Promise<TurnOutcome>;
  /** Starts the process and session ahead of a turn, if a slot is free; it is the first to be given up. A failure is left for the turn to find. */
  warm(): void;
  /** Ends the turn, running or queued, and every process of the agent. A later turn resumes the conversation. */
  interrupt(): Promise<void>;
  /** Interrupts, and revokes the tool token. With `forget`, also deletes the private home. */
  close(options?: { forget?: boolean }): Promise<void>;
}
