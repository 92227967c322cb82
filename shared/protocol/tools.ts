import { z } from "zod";
import { Text } from "./entry.ts";
import { LIMITS } from "./limits.ts";

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  description: string;
  input: Input;
}
export type Tools = Record<string, Tool>;
export type ToolInput<T extends Tool> = z.infer<T["input"]>;

export const tool = <Shape extends z.ZodRawShape>(description: string, shape: Shape): Tool<z.ZodObject<Shape>> => ({
  description,
  input: z.object(shape),
});

const text = (description: string) => Text.describe(description);
const label = (description: string) => z.string().trim().min(1).max(LIMITS.title).describe(description);
const podName = label("The Pod's name.");

const SHARED_TOOLS = {
  post: tool("Say something in the mission's channel. Without `to` it wakes no agent; people read it.", {
    text: text("Markdown."),
    to: label("Who to wake: a project (its Captain), project/pod, or a member.").optional(),
  }),
  read_channel: tool("Read the mission's channel, or one of its arbitrations.", {
    after: z.int().min(0).optional().describe("Only entries after this seq. Default: the latest entries."),
    arbitration: label("An arbitration's id.").optional(),
  }),
  status: tool("The mission's sorties, rounds and Pods. A Captain also sees the project's other open sorties.", {}),
  ask_council: tool("Ask the people a question that only they can answer. End your turn: the answer comes as a prompt.", {
    question: text("The question, with the options that you see."),
  }),
  invite_project: tool("Ask another project to take part in this mission. Its answer comes as a prompt.", {
    project: label("The project's name."),
    request: text("What you need from it. It knows nothing else about your work."),
  }),
  consult: tool("Ask a specialist to read this round's code. End your turn: the answer comes as a prompt.", {
    specialist: label("The specialist's name."),
    question: text("What to look at."),
  }),
};

export const TRIAGE_TOOLS = {
  answer_invitation: tool("Answer an invitation to this project.", {
    mission: label("The mission named in the invitation."),
    answer: z.enum(["accept", "decline", "ask_council"]),
    reason: z.string().max(LIMITS.message).default("").describe("Why. Whoever asked will read it."),
  }),
};

export const CAPTAIN_TOOLS = {
  propose_plan: tool("Put this round's plan to the Council. End your turn: the decision comes as a prompt.", {
    plan: z.string().regex(/\S/, "must not be empty").max(LIMITS.plan, `longer than ${LIMITS.plan} characters`).describe("Markdown."),
  }),
  spawn_agent: tool("Start a Pod in its own worktree of the round's branch. Its report comes as a prompt.", {
    name: label("A short name: letters, digits, - and _."),
    brief: text("Everything that the Pod needs to know. It sees neither the request nor the plan."),
    agent: label("Another agent than the project's own.").optional(),
  }),
  message_agent: tool("Give a Pod of this round further instructions.", { name: podName, text: text("The instructions.") }),
  dismiss_agent: tool("Retire a Pod without merging it. Its branch is kept.", { name: podName }),
  merge_agent: tool("Merge Pods' reported commits into the round's branch. If queued for verify, the result comes as a prompt.", {
    names: z.array(podName).min(1).max(100).describe("Every Pod that is ready; they are verified together."),
  }),
  open_pull_request: tool("Push the round's branch, open or update its pull request, and seal the round.", {
    title: label("The pull request's title."),
    body: z.string().max(LIMITS.pullRequestBody).describe("Markdown: what changed, why, and how it was checked."),
  }),
  start_round: tool("After a delivery: begin a new feature, with a new plan, branch and pull request.", { title: label("The feature.") }),
  continue_round: tool("After a delivery: amend it, on the same branch and pull request.", {
    round: z.int().positive().optional().describe("An earlier round whose pull request is still open. Default: the active round."),
  }),
  abandon_round: tool("Give up the active round and close its pull request, if any. Branches are kept.", { reason: text("Why.") }),
  finish: tool("Answer a request that needs no change to the code, and end the sortie.", { answer: text("Markdown.") }),
  raise_cap: tool("Ask the Council for more Pods in this round.", {
    pods: z.int().min(1).max(100).describe("How many more."),
    reason: text("Why the round needs them."),
  }),
  reply_to_review: tool("Reply to feedback on a pull request, in its own thread.", {
    feedback: label("The feedback's id, as given in the prompt."),
    text: text("Markdown."),
    round: z.int().positive().optional().describe("Default: the round that got the feedback."),
  }),
  rerun_check: tool("Run a failed check again, once per commit, when the failure is not caused by the change.", {
    name: label("The check's name."),
    round: z.int().positive().optional().describe("Default: the latest round in which it failed."),
  }),
  wait_for: tool("Make this round land after another project's, and be woken when that one is delivered or lands.", {
    project: label("A project of this mission."),
    until: z.enum(["delivered", "landed"]).default("delivered"),
  }),
  open_arbitration: tool("Take a disagreement with other projects to arbitration. No party can deliver or land until it ends.", {
    with: z.array(label("A project.")).min(1).max(20),
    question: text("What must be decided."),
    position: text("Your position, and why."),
    anchor: z.int().positive().optional().describe("The seq of the disputed entry. Default: the latest from another party."),
  }),
  state_position: tool("Give your position in an arbitration, or your one rebuttal.", {
    arbitration: label("The arbitration's id."),
    stance: z.enum(["hold", "yield"]),
    text: text("Your reasons."),
  }),
  ...TRIAGE_TOOLS,
  ...SHARED_TOOLS,
};

export const POD_TOOLS = {
  report: tool("Hand your commits to the Captain. Commit everything first.", {
    summary: text("What you changed, how you checked it, and anything left open."),
  }),
  ...SHARED_TOOLS,
};

export type SharedTools = typeof SHARED_TOOLS;
