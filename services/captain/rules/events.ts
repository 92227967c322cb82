import { z } from "zod";
import { Said } from "../../../shared/protocol/entry.ts";
import { Commit, Name } from "../../../shared/protocol/names.ts";
import { Check } from "../../../shared/protocol/request.ts";
import { Delivery, Dependency, Invitation, Pending, Placement, Plan, PullRequest, Report } from "../../../shared/protocol/sortie.ts";
import { Activity, Failure } from "../../../shared/protocol/turn.ts";
import { Usage } from "../../../shared/protocol/usage.ts";

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) => z.object({ type: z.literal(type), ...shape });

/** `CAPTAIN`, or a Pod's id. */
const agent = z.string();
export const CAPTAIN = "captain";

/** Starts each `noticed` key that keeps a head from being offered for landing. A new delivery clears them. */
export const DECLINED = "declined:";

const pod = z.string();
const round = z.number();
const parent = z.number().nullable();

export const SeatEvent = z.discriminatedUnion("type", [
  event("agent-woken", { agent, seq: z.number() }),
  event("agent-stopped", { agent }),
  event("agent-resumed", { agent }),
  event("turn-begun", { agent, id: z.string(), upTo: z.number() }),
  event("turn-changed", { agent, activity: Activity }),
  event("turn-ended", { agent, usage: Usage, end: z.enum(["done", "interrupted", "restart", "failed"]), failure: Failure.optional() }),
]);
export type SeatEvent = z.infer<typeof SeatEvent>;

export const PodEvent = z.discriminatedUnion("type", [
  event("pod-briefed", { pod }),
  event("pod-asked", { pod }),
  event("pod-reported", { pod, report: Report }),
  event("pod-queued", { pod }),
  event("pod-unqueued", { pod }),
  event("pod-merged", { pod, commit: Commit }),
  event("pod-moved", { pod, placement: Placement }),
  event("pod-retired", { pod }),
  event("pod-archived", { pod, kept: z.string().optional() }),
]);
export type PodEvent = z.infer<typeof PodEvent>;

export const RoundEvent = z.discriminatedUnion("type", [
  event("plan-proposed", { round, plan: Plan }),
  event("plan-approved", { round, plan: Plan }),
  event("plan-rejected", { round }),
  event("cap-raised", { round, pods: z.number() }),
  event("pod-spawned", { round, id: pod, name: Name, agentName: Name.optional(), start: Commit, placement: Placement, from: z.number() }),
  event("head-moved", { round, head: Commit, rewritten: z.boolean() }),
  event("base-moved", { round, base: Commit, parent }),
  event("delivery-begun", { round, delivery: Delivery }),
  event("delivery-dropped", { round }),
  event("branch-pushed", { round, head: Commit, taken: z.boolean() }),
  event("round-sealed", { round, pullRequest: PullRequest }),
  event("round-unlocked", { round }),
  event("round-continued", { round }),
  event("round-ended", { round, state: z.enum(["merged", "closed", "abandoned"]), closing: z.boolean() }),
  event("pull-request-closed", { round }),
  event("pull-request-retargeted", { round, target: z.string() }),
  event("checks-seen", { round, checks: z.array(Check) }),
  event("noticed", { round, key: z.string() }),
  event("attempts-counted", { round, failure: z.string(), count: z.number() }),
  event("restack-begun", { round, head: Commit, base: Commit, parent }),
  event("restack-ended", { round }),
  event("landing-begun", { round, request: Name, head: Commit }),
  event("landing-ended", { round }),
  event("dependency-set", { round, dependency: Dependency }),
  event("dependency-dropped", { round, project: Name }),
]);
export type RoundEvent = z.infer<typeof RoundEvent>;

export const SortieOpened = event("sortie-opened", { project: Name, askedBy: z.string(), worktree: z.string(), cleared: z.boolean() });

export const SortieEvent = z.discriminatedUnion("type", [
  SortieOpened,
  event("sortie-reopened", { cleared: z.boolean() }),
  event("sortie-stopped", {}),
  event("sortie-resumed", {}),
  event("sortie-ended", { state: z.enum(["finished", "archived"]), left: z.boolean() }),
  event("worktree-removed", {}),
  /** The Captain is in another home: on another host, or restored elsewhere. `pods` are the folders of those in it. */
  event("home-changed", { worktree: z.string(), pods: z.record(z.string(), z.string()) }),
  event("entries-heard", { upTo: z.number() }),
  event("person-asked", { seq: z.number() }),
  event("waiver-set", { request: Name.nullable() }),
  event("round-started", { number: round, title: z.string(), branch: z.string(), gated: z.boolean() }),
  /** The pull request of `from` was merged at `base` while that round held more. */
  event("work-stranded", { from: round, number: round, branch: z.string(), base: Commit }),
  event("request-drafted", { pending: Pending }),
  event("request-raised", { id: Name }),
  event("request-withdrawn", { id: Name, reason: z.string() }),
  event("request-closed", { id: Name }),
  event("arbitration-joined", { id: Name }),
  // As in `Sortie.verified`, `tree` is followed by a hash of how it was run.
  event("tree-verified", { tree: z.string() }),
  event("trouble-met", { key: z.string(), message: z.string() }),
  event("trouble-mended", { key: z.string() }),
  ...SeatEvent.options,
  ...PodEvent.options,
  ...RoundEvent.options,
]);
export type SortieEvent = z.infer<typeof SortieEvent>;

export const ProjectEvent = z.discriminatedUnion("type", [
  event("epoch-begun", { epoch: z.number(), holder: z.string(), fence: z.string() }),
  event("address-heard", { upTo: z.number() }),
  event("invitation-received", { invitation: Invitation }),
  event("invitation-passed-over", { mission: Name }),
  event("invitation-referred", { mission: Name, request: Name }),
  event("invitation-answered", { mission: Name }),
]);
export type ProjectEvent = z.infer<typeof ProjectEvent>;

/** What a project's ledger stores. */
export const LedgerEvent = z.union([Said, ProjectEvent, event("sortie", { mission: Name, event: SortieEvent })]);
export type LedgerEvent = z.infer<typeof LedgerEvent>;
