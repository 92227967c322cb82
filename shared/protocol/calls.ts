import { z } from "zod";
import { Attachment, Channel, Text } from "./entry.ts";
import { Member, SlackThread } from "./mission.ts";
import { Author, Commit, Name, Person } from "./names.ts";
import { Arbitration, NewRequest, Position, Request, Verdict } from "./request.ts";
import { Placement } from "./sortie.ts";
import type { ServiceName } from "./subjects.ts";
import { Activity, TurnOutcome } from "./turn.ts";
import { Usage } from "./usage.ts";

/** A request from one service to another. Each can be refused, and each is safe to repeat. */
export interface Call<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  callers: readonly ServiceName[];
  input: Input;
  output: Output;
}

const call = <Input extends z.ZodRawShape, Output extends z.ZodType>(
  callers: ServiceName[],
  input: Input,
  output: Output,
): Call<z.ZodObject<Input>, Output> => ({ callers, input: z.object(input), output });

const Done = z.object({});
const SURFACES: ServiceName[] = ["slack", "gateway"];
const HOSTS: ServiceName[] = ["captain", "pod", "operator"];

const rebuild = call(["operator", "captain", "pod", "council", "slack", "gateway"], { view: z.string(), key: z.string() }, Done);

const operator = {
  /** Opens a mission, or follows one up. The same `id` is acted on once. */
  ask: call(
    SURFACES,
    {
      id: z.string().max(200),
      person: Person,
      text: Text,
      project: z.string().optional(),
      /** The project to take when the text names none: the Slack channel's, or the repository that the person stands in. */
      defaultProject: z.string().optional(),
      mission: Name.optional(),
      thread: SlackThread.optional(),
      /** What was said before, such as the earlier part of the thread. */
      context: z.string().optional(),
      attachments: z.array(Attachment).optional(),
      /** A Council member's approval of the plan in advance. */
      skipPlan: z.boolean().optional(),
    },
    z.object({ mission: Name, opened: z.boolean() }),
  ),
  /** Answers status, inbox, projects, stop, archive, join, leave or help in Markdown; null when the text is no command. */
  command: call(SURFACES, { person: Person, text: z.string(), thread: SlackThread.optional() }, z.object({ reply: z.string().nullable() })),
  /** A person's post, refused when `to` names nobody. On an address channel it is an invitation. */
  post: call(
    SURFACES,
    { id: z.string().max(200), person: Person, channel: Channel, text: Text, to: z.string().optional(), mission: Name.optional() },
    z.object({ seq: z.number() }),
  ),
  stop: call(SURFACES, { person: Person, mission: Name, pod: z.string().optional() }, Done),
  archive: call(SURFACES, { person: Person, mission: Name, project: z.string().optional() }, Done),
  /** Ends the turns that this instance runs in a mission. */
  interrupt: call(["operator"], { mission: Name }, Done),
  /** The mission of an address entry that names none, keyed by `key`. */
  open: call(["captain"], { key: z.string(), title: z.string(), askedBy: Member }, z.object({ mission: Name })),
  /** A Captain that joins also enters `projects`, for good. */
  join: call(["captain", ...SURFACES], { mission: Name, member: Member }, Done),
  leave: call(["captain", ...SURFACES], { mission: Name, member: Author }, Done),
  rebuild,
};

const council = {
  raise: call(HOSTS, NewRequest.shape, Done),
  /** Posts a `decision` entry in the mission's channel, with `request` and `project` set. */
  decide: call(SURFACES, { id: Name, person: Person, verdict: Verdict, text: z.string().max(20_000) }, Request),
  /** Raises a plan request that this person has already approved. Posts no `decision` entry. */
  waive: call(["operator"], { id: Name, mission: Name, project: Name, person: Person, text: z.string() }, Done),
  /** Lapses an open request or an unused approval. Does nothing to any other, or to an unknown id. */
  lapse: call(HOSTS, { id: Name, reason: z.string() }, Done),
  /** Spends an approval on its own project and revision. A repeat with the same `purpose` succeeds; any other is refused. */
  use: call(HOSTS, { id: Name, project: Name, revision: z.string(), purpose: z.string() }, Done),
  /** Sets a source's running total, and pauses the mission if that passes a limit. */
  spend: call(HOSTS, { mission: Name, source: z.string(), total: Usage }, Done),
  openArbitration: call(
    ["captain"],
    { id: Name, mission: Name, project: Name, with: z.array(Name), question: z.string(), position: z.string(), anchor: z.number() },
    Arbitration,
  ),
  statePosition: call(["captain"], { id: Name, position: Position }, Arbitration),
  rebuild,
};

/** Any instance takes these, and passes them to the one that holds the project's lease. */
const captain = {
  /** Considers a channel's entries up to `seq`. */
  ring: call(["captain"], { project: Name, channel: Channel, seq: z.number() }, Done),
  /** A Pod's tool call. For `report`, the host adds the commit, having found the checkout clean. */
  podTool: call(
    ["pod", "captain"],
    {
      project: Name,
      mission: Name,
      pod: z.string(),
      host: Name.optional(),
      tool: z.string(),
      input: z.unknown(),
      commit: Commit.optional(),
    },
    z.looseObject({}),
  ),
  stop: call(["operator", "captain"], { project: Name, mission: Name, by: z.string(), pod: z.string().optional() }, Done),
  archive: call(["operator", "captain"], { project: Name, mission: Name, by: z.string(), leave: z.boolean() }, Done),
  /** The patch of a round, or of one of its Pods. */
  diff: call(
    ["gateway", "captain"],
    { project: Name, mission: Name, round: z.number().optional(), pod: z.string().optional() },
    z.object({ patch: z.string(), truncated: z.boolean() }),
  ),
  /** A webhook says that something changed in this GitHub repository (owner/repo). */
  poke: call(["gateway", "captain"], { repository: z.string(), project: Name.optional() }, Done),
  issue: call(
    ["operator"],
    { repository: z.string(), number: z.number() },
    z.object({ title: z.string(), body: z.string(), url: z.string() }),
  ),
  /** The project's GitHub repository as owner/repo, if it has one; a local copy is known by its origin. */
  locate: call(["operator", "gateway"], { project: Name }, z.object({ repository: z.string().nullable(), remote: z.string() })),
  /** Brings the project's default checkout up to date, cloning it if need be. */
  checkout: call(["operator", "captain"], { project: Name }, z.object({ commit: Commit })),
  /** The projects whose lease this instance holds now. */
  leases: call(["gateway"], {}, z.object({ host: z.string(), projects: z.array(Name) })),
  /** Checks the project's access and push rights without changing anything. Refused with the cause. */
  probe: call(["gateway"], { project: Name }, z.object({ remote: z.string(), base: z.string() })),
  rebuild,
};

export const PodSpec = z.object({
  id: z.string(),
  mission: Name,
  project: Name,
  name: Name,
  agent: Name.optional(),
  /** Where its branch starts. */
  start: Commit,
});
export type PodSpec = z.infer<typeof PodSpec>;

/** A delivered commit of another sortie, which the Pod may read. */
export const Sibling = z.object({ project: Name, commit: Commit });
export type Sibling = z.infer<typeof Sibling>;

export const KeptCheckout = z.object({
  project: Name,
  mission: Name,
  pod: z.string(),
  worktree: z.string(),
  reason: z.string(),
  savedTo: z.string().optional(),
});
export type KeptCheckout = z.infer<typeof KeptCheckout>;

/**
 * A pod instance is addressed by its host. `turn` and `verify` are long polls: the first call starts the work, and
 * each call returns when there is news or after `POLL_MS`. A host that has restarted starts the work again.
 */
const pod = {
  /** How many more Pods the host can run at once. One that is draining takes none. */
  room: call(["captain", "gateway"], {}, z.object({ free: z.number(), pods: z.number(), draining: z.boolean() })),
  /** A hint that Pods will soon be spawned from this commit. */
  prepare: call(["captain"], { project: Name, mission: Name, commit: Commit }, Done),
  /** Chooses a branch and a folder, at once. The checkout is made by the first turn. */
  place: call(["captain"], PodSpec.shape, Placement),
  turn: call(
    ["captain"],
    {
      pod: PodSpec,
      id: z.string(),
      /** What is new. */
      prompt: z.string(),
      /** What the Pod was told in earlier turns, for an agent that cannot resume its conversation. */
      recap: z.string(),
      siblings: z.array(Sibling),
      /** For a host other than the Captain's: full names of refs to set in its clone, with shared commits. */
      refs: z.record(z.string(), Commit).optional(),
      /** The caller's instance, which is then the surest way to the Pod's Captain. */
      captain: z.string().optional(),
      /** The activity that the caller already knows of. */
      known: Activity,
    },
    z.object({ activity: Activity, outcome: TurnOutcome.optional() }),
  ),
  /** Ends the Pod's turn and processes. */
  interrupt: call(["captain"], { pod: PodSpec }, Done),
  /** Interrupts, then reclaims the checkout unless it holds work that is not on the Pod's branch. */
  retire: call(["captain"], { pod: PodSpec }, z.object({ kept: z.string().optional() })),
  verify: call(
    ["captain"],
    { id: z.string(), project: Name, commit: Commit },
    // A pass comes with the `verifyRecipe` of the host that ran it.
    z.object({ result: z.object({ passed: z.boolean(), output: z.string(), recipe: z.string().optional() }).optional() }),
  ),
  /** Lists kept checkouts. With `remove`, saves each to a ref and then removes it. */
  gc: call(["gateway"], { remove: z.boolean() }, z.object({ kept: z.array(KeptCheckout) })),
};

export const POLL_MS = 2000;

const slack = {
  /** Checks tokens, scopes and channel membership. */
  doctor: call(["gateway"], {}, z.object({ findings: z.array(z.object({ name: z.string(), ok: z.boolean(), detail: z.string() })) })),
  rebuild,
};

export const CALLS = { operator, council, captain, pod, slack, gateway: {} } satisfies Record<ServiceName, Record<string, Call>>;
export type Calls = typeof CALLS;

export type CallInput<S extends ServiceName, M extends keyof Calls[S]> = Calls[S][M] extends Call ? z.infer<Calls[S][M]["input"]> : never;
export type CallOutput<S extends ServiceName, M extends keyof Calls[S]> = Calls[S][M] extends Call ? z.infer<Calls[S][M]["output"]> : never;
