import { mayDecide, type RequestScope } from "../../../shared/protocol/authority.ts";
import type { CallInput } from "../../../shared/protocol/calls.ts";
import type { Config } from "../../../shared/protocol/config.ts";
import { missionChannel, say } from "../../../shared/protocol/entry.ts";
import { headline, type Person } from "../../../shared/protocol/names.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { NewRequest, Verdict } from "../../../shared/protocol/request.ts";
import type { RequestEvent, RequestState } from "./evolve.ts";

type Outcome = RequestEvent[] | Refusal;

const unknownRequest = (id: string): Refusal =>
  refuse("unknown-request", `There is no request "${id}". \`fleet inbox\` lists the open ones.`);

function refuseOutsider(config: Config, person: Person, scope: RequestScope): Refusal | undefined {
  if (mayDecide(config, person, scope)) return undefined;
  const { kind, project, parties = [project] } = scope;
  const who =
    kind === "ruling"
      ? `the fleet's Council, or someone on the Council of each of ${parties.join(", ")},`
      : `the Council of ${kind === "budget" ? parties.join(" or ") : project}`;
  if (person.surface === "cli" || person.surface === "console") {
    return refuse("not-council", "This fleet takes decisions only in Slack (`decisions: slack` in fleet.yaml). Decide it there.");
  }
  return refuse("not-council", `Only ${who} can decide this. Ask one of them; \`council\` in fleet.yaml lists them.`);
}

function refuseClosed({ lapsed, decision }: RequestState): Refusal | undefined {
  if (lapsed) return refuse("request-lapsed", `This request has lapsed: ${lapsed.reason}`);
  if (decision) return refuse("already-decided", `${decision.by.name} has already ${decision.verdict} this request.`);
  return undefined;
}

function refuseMisfit({ id, kind }: RequestState, verdict: Verdict, text: string): Refusal | undefined {
  if (kind === "ruling" && (verdict === "rejected" || !text)) {
    return refuse("answer-needed", `A ruling says what the parties must do. Give it with \`fleet answer ${id} TEXT\`.`);
  }
  if (verdict === "answered" && kind !== "question" && kind !== "ruling") {
    return refuse("not-a-question", `A ${kind} request takes no answer. Use \`fleet approve ${id}\` or \`fleet reject ${id} --reason R\`.`);
  }
  if (verdict === "answered" && !text) return refuse("answer-needed", "The answer is empty. Write one.");
  if (verdict === "rejected" && !text)
    return refuse("reason-needed", "A rejection needs a reason, so that the agent knows what to change.");
  return undefined;
}

/** A Captain that wants more Pods also raises a budget request, for its own project alone. */
export const isMissionBudget = ({ kind, parties }: RequestScope): boolean => kind === "budget" && parties !== undefined;

export const raise = (state: RequestState | null, request: NewRequest): RequestEvent[] => (state ? [] : [{ type: "raised", request }]);

export function decide(state: RequestState | null, command: CallInput<"council", "decide">, config: Config): Outcome {
  if (!state) return unknownRequest(command.id);
  const { person, verdict } = command;
  const text = command.text.trim();
  const refusal = refuseOutsider(config, person, state) ?? refuseClosed(state) ?? refuseMisfit(state, verdict, text);
  if (refusal) return refusal;
  // The arbitration announces a ruling, so that the parties wake to find it ended.
  if (state.kind === "ruling") return [{ type: "decided", verdict: "answered", by: person, text }];

  const verb = { approved: "Approved", rejected: "Rejected", answered: "Answered" }[verdict];
  const what = state.kind === "question" || state.kind === "invitation" ? state.kind : `${state.kind} request`;
  const isBudget = isMissionBudget(state);
  return [
    { type: "decided", verdict, by: person, text },
    ...(isBudget && verdict === "approved" ? [{ type: "used" as const, purpose: "renew the budget" }] : []),
    say(
      missionChannel(state.mission),
      { role: "council", name: person.id },
      {
        kind: "decision",
        text: `${verb} the ${what}${isBudget ? "" : ` for ${state.project}`} (${state.id})${text ? `: ${text}` : "."}`,
        request: state.id,
        project: isBudget ? undefined : state.project,
        label: person.name,
        surface: person.surface,
      },
    ),
  ];
}

export function waive(state: RequestState | null, command: CallInput<"council", "waive">, config: Config): Outcome {
  if (state) return [];
  const { id, mission, project, person, text } = command;
  const request: NewRequest = {
    id,
    kind: "plan",
    mission,
    project,
    revision: "waived",
    title: headline(text),
    effect: `Pods start in ${project} for this one request, without a plan.`,
    body: text,
    by: { role: "council", name: person.id },
  };
  return (
    refuseOutsider(config, person, request) ?? [
      { type: "raised", request },
      { type: "decided", verdict: "approved", by: person, text: "Waived the plan gate." },
    ]
  );
}

export function lapse(state: RequestState | null, reason: string): RequestEvent[] {
  const unspent = state?.state === "open" || (state?.state === "approved" && state.usedAt === undefined);
  return unspent ? [{ type: "lapsed", reason }] : [];
}

export function use(state: RequestState | null, { id, project, revision, purpose }: CallInput<"council", "use">): Outcome {
  if (!state) return unknownRequest(id);
  if (state.project !== project) return refuse("wrong-project", `This request is for ${state.project}. Ask the Council of ${project}.`);
  if (state.revision !== revision) return refuse("wrong-revision", `This request is for revision ${state.revision}. Ask again.`);
  if (state.lapsed) return refuseClosed(state)!;
  if (state.state !== "approved") return refuse("not-approved", `This request is ${state.state}, not approved.`);
  if (state.usedFor === undefined) return [{ type: "used", purpose }];
  return state.usedFor === purpose ? [] : refuse("already-used", "This approval has been used. Ask again.");
}
