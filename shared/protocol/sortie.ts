import { z } from "zod";
import { Commit, Name, Time } from "./names.ts";
import { Check, NewRequest, RequestKind } from "./request.ts";
import { Activity, Failure } from "./turn.ts";
import { Usage } from "./usage.ts";

/** One agent's place in the mission's channel, which is also its mailbox. Numbers are seqs of entries. */
export const Seat = z.object({
  /** Everything up to here was in a turn that ended well. */
  read: z.number(),
  /** The latest entry that calls for a turn. One is due while this is past `read`. */
  wake: z.number(),
  /** Everything up to here has been put in a prompt. */
  shown: z.number(),
  turn: z.object({ id: z.string(), activity: Activity }).nullable(),
  stopped: z.boolean(),
  /** Why no further turn starts until the agent is addressed again. */
  failure: Failure.nullable(),
  restarts: z.number(),
  usage: Usage,
});
export type Seat = z.infer<typeof Seat>;

/** Where a Pod works, as chosen by its host. */
export const Placement = z.object({ host: Name, branch: z.string(), worktree: z.string() });
export type Placement = z.infer<typeof Placement>;

export const Report = z.object({
  commit: Commit,
  summary: z.string(),
  /** The integration head that the commit was seen to contain, if it did. */
  contains: Commit.nullable(),
});
export type Report = z.infer<typeof Report>;

export const Pod = Placement.extend({
  /** Unique in the fleet. Also the name of its transcript. */
  id: z.string(),
  name: Name,
  agent: Name.optional(),
  start: Commit,
  /** Where its branch starts on a new host, after its first was lost: its last report. */
  resumeAt: Commit.optional(),
  /** The last entry before its brief. */
  from: z.number(),
  seat: Seat,
  report: Report.nullable(),
  /** Whether it has been briefed since it last reported. */
  owesReport: z.boolean(),
  /** Whether it asked someone during this turn, and so has a reason to end it without a report. */
  asked: z.boolean(),
  queued: z.boolean(),
  merged: Commit.nullable(),
  /** The head to which the round's history was last rewritten after this Pod branched from it, if it was. */
  rewrittenTo: Commit.nullable(),
  life: z.enum(["live", "retiring", "archived"]),
  /** Why its checkout was not reclaimed. */
  kept: z.string().optional(),
});
export type Pod = z.infer<typeof Pod>;

export const PullRequest = z.object({
  number: z.number(),
  url: z.string(),
  state: z.enum(["open", "merged", "closed"]),
  target: z.string(),
});
export type PullRequest = z.infer<typeof PullRequest>;

export const Delivery = z.object({ title: z.string(), body: z.string(), changes: z.string() });
export type Delivery = z.infer<typeof Delivery>;

export const RoundState = z.enum(["planning", "awaiting-approval", "working", "sealed", "merged", "closed", "abandoned"]);
export type RoundState = z.infer<typeof RoundState>;

/** Another sortie's round that must land first. */
export const Dependency = z.object({ project: Name, round: z.number(), wakeWhen: z.enum(["delivered", "landed"]).nullable() });
export type Dependency = z.infer<typeof Dependency>;

/** The full text is in the mission's channel. `paths` are the files that it mentions. */
export const Plan = z.object({ hash: z.string(), excerpt: z.string(), paths: z.array(z.string()) });
export type Plan = z.infer<typeof Plan>;

export const Round = z.object({
  number: z.number(),
  title: z.string(),
  state: RoundState,
  branch: z.string(),
  /** The commit that the round's own patch starts from. Null, with `head`, until it has been fetched. */
  base: Commit.nullable(),
  head: Commit.nullable(),
  /** The round that this one is stacked on. */
  parent: z.number().nullable(),
  plan: Plan.nullable(),
  /** Pods that the Council allowed beyond the project's cap. */
  extraPods: z.number(),
  pods: z.array(Pod),
  /** The intent to push and open the pull request. */
  delivery: Delivery.nullable(),
  /** The intent to replace the sealed branch with the same patch on another base. */
  restack: z.object({ head: Commit, base: Commit, parent: z.number().nullable() }).nullable(),
  /** The intent to land. */
  landing: z.object({ request: Name, head: Commit }).nullable(),
  /** The intent to close the pull request. */
  closing: z.boolean(),
  pullRequest: PullRequest.nullable(),
  /** The head of the remote branch, when it got there, and whether `head` has taken its commits in. If not, `over` is the last that it did take. */
  pushed: z.object({ head: Commit, at: Time, taken: z.boolean(), over: Commit.optional() }).nullable(),
  checks: z.array(Check),
  /** What the Captain had been shown when it last sealed the round. */
  sealedAfter: z.number(),
  /** Whether a red check, a conflict, a review or a ruling allows `continue_round`. */
  reopenable: z.boolean(),
  /** Keys of what the watcher has already acted on. */
  noticed: z.array(z.string()),
  /** How often each failure has been put to the Captain. */
  attempts: z.record(z.string(), z.number()),
  /** The head that the Council was last asked to land. */
  reviewed: Commit.nullable(),
  after: z.array(Dependency),
});
export type Round = z.infer<typeof Round>;

/** A request to the Council that the sortie still has to raise, await or withdraw. */
export const Pending = z.object({
  id: Name,
  kind: RequestKind,
  purpose: z.enum(["plan", "merge", "question", "cap", "orphan"]),
  round: z.number(),
  revision: z.string(),
  /** The Pod that asked. */
  pod: z.string().optional(),
  /** Set until the council service has it. */
  draft: NewRequest.nullable(),
  /** Set once it should lapse: the reason. */
  withdrawn: z.string().nullable(),
});
export type Pending = z.infer<typeof Pending>;

/** One project's share of a mission, kept by its Captain. */
export const Sortie = z.object({
  mission: Name,
  project: Name,
  state: z.enum(["active", "stopped", "finished", "archived"]),
  /** A sortie that left is not reopened by a follow-up to the whole mission. */
  left: z.boolean(),
  /** False while an invited sortie has no approval from this project's own Council. */
  cleared: z.boolean(),
  askedBy: z.string(),
  worktree: z.string(),
  /** The intent to remove the integration worktree. */
  vacating: z.boolean(),
  /** The last entry of the mission's channel that has been considered. */
  heard: z.number(),
  /** The latest entry that is a person's message or an authorised review. */
  asked: z.number(),
  /** Whether the Captain has been shown such an entry since the seal. */
  prompted: z.boolean(),
  /** A plan approval given in advance, for the next round that needs one. */
  waiver: Name.nullable(),
  captain: Seat,
  active: z.number(),
  rounds: z.array(Round),
  pending: z.array(Pending),
  requestsRaised: z.number(),
  arbitrations: z.array(Name),
  /** Trees on which `verify` passed, each with a hash of how it was run. */
  verified: z.array(z.string()),
  /** Faults that have been announced and not yet mended, by what was being done. */
  troubles: z.record(z.string(), z.string()),
  changedAt: Time,
});
export type Sortie = z.infer<typeof Sortie>;

export const isOpenRound = ({ state }: Round): boolean => state === "planning" || state === "awaiting-approval" || state === "working";
export const isEndedRound = (round: Round): boolean => !isOpenRound(round) && round.state !== "sealed";
export const isEndedSortie = ({ state }: Sortie): boolean => state === "finished" || state === "archived";

export const Invitation = z.object({
  /** Its seq in the address channel. */
  seq: z.number(),
  mission: Name,
  from: z.string(),
  /** Where the answer goes. */
  replyTo: z.string(),
  text: z.string(),
  /** The request that waits for the Council. */
  request: Name.nullable(),
  attempts: z.number(),
});
export type Invitation = z.infer<typeof Invitation>;

/** What a project's ledger holds beside its sorties. */
export const Project = z.object({
  epoch: z.number(),
  holder: z.string(),
  /** Tells this fleet's fence ref from that of another fleet on the same remote. */
  fence: z.string(),
  /** The last entry of the address channel that has been considered. */
  heard: z.number(),
  invitations: z.array(Invitation),
  /** Missions whose sorties still need a Captain. */
  open: z.array(Name),
  /** The highest pull request number so far; plain git has no forge to count them. */
  pullRequests: z.number(),
});
export type Project = z.infer<typeof Project>;
