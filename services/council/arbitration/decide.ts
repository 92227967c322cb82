import type { CallInput } from "../../../shared/protocol/calls.ts";
import { type Config, unknownProject } from "../../../shared/protocol/config.ts";
import { addressOf, arbitrationChannel, missionChannel, type Said, say } from "../../../shared/protocol/entry.ts";
import { FLEET, type Person } from "../../../shared/protocol/names.ts";
import { excerpt, quote } from "../../../shared/protocol/quoting.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { type Arbitration, isUnresolved, type Position } from "../../../shared/protocol/request.ts";
import type { ArbitrationEvent } from "./evolve.ts";
import { announceSettlement, askForPosition, askForRebuttal, settlement, whyItStands } from "./notices.ts";
import { awaited, type Dispute, holders, STATEMENTS, statementsOf, unheard } from "./positions.ts";

/** Characters of each statement that the record keeps, so that all of them fit in one ruling request. */
const KEPT = 8000;

export interface Terms {
  now: number;
  /** How long a party may stay silent. */
  minutes: number;
  /** The id that the ruling request takes, should there be one. */
  request: string;
}

const deadlineOf = ({ now, minutes }: Terms): number => now + Math.ceil(minutes * 60_000);

const wake = ({ id, mission }: Dispute, project: string, text: string): Said =>
  say(missionChannel(mission), FLEET, { kind: "arbitration", arbitration: id, to: addressOf({ role: "captain", name: project }), text });

const record = ({ id }: Dispute, text: string): Said => say(arbitrationChannel(id), FLEET, { kind: "progress", arbitration: id, text });

const kept = (position: Position): Position => ({ ...position, text: excerpt(position.text, KEPT) });

const stated = ({ id }: Dispute, position: Position): ArbitrationEvent[] => [
  { type: "stated", position: kept(position) },
  say(
    arbitrationChannel(id),
    { role: "captain", name: position.project },
    { arbitration: id, project: position.project, text: `${position.stance === "hold" ? "Holds" : "Yields"}: ${position.text}` },
  ),
];

const stood = (dispute: Dispute, { request }: Terms): ArbitrationEvent[] => [
  { type: "stood", request },
  record(dispute, `The disagreement stands and goes to the Council. ${whyItStands(dispute)}`),
];

export function open(
  state: Arbitration | null,
  command: CallInput<"council", "openArbitration">,
  config: Config,
  terms: Terms,
): ArbitrationEvent[] | Refusal {
  if (state) return [];
  const { id, mission, project, anchor } = command;
  const parties = [...new Set([project, ...command.with])];
  if (parties.length < 2) return refuse("no-other-party", "An arbitration needs another project. Name it in `with`.");
  const unknown = parties.find((party) => !Object.hasOwn(config.projects, party));
  if (unknown) return unknownProject(config, unknown);

  const position: Position = { project, stance: "hold", text: command.position };
  const question = excerpt(command.question, KEPT);
  const dispute = { id, mission, question, parties, positions: [kept(position)] };
  return [
    { type: "opened", id, mission, anchor, question, parties, deadline: deadlineOf(terms) },
    record(dispute, `Branched from entry ${anchor} of mission ${mission} by ${project}. The question:\n${quote(command.question)}`),
    ...stated(dispute, position),
    ...unheard(dispute).map((party) => wake(dispute, party, askForPosition(dispute, party, terms.minutes))),
  ];
}

function nextStep(before: Dispute, after: Dispute, terms: Terms): ArbitrationEvent[] {
  if (unheard(after).length > 0) return [];
  const [winner, ...rivals] = holders(after);
  if (winner !== undefined && rivals.length === 0) {
    const outcome = settlement(after, winner);
    return [
      { type: "ended", state: "settled", outcome },
      record(after, `Settled: everyone else yielded to ${winner}.`),
      ...after.parties.map((party) => wake(after, party, announceSettlement(after, outcome))),
    ];
  }
  if (awaited(after).length === 0) return stood(after, terms);
  if (unheard(before).length === 0) return [];
  return [
    { type: "rebuttalsInvited", deadline: deadlineOf(terms) },
    ...awaited(after).map((party) => wake(after, party, askForRebuttal(after, party, terms.minutes))),
  ];
}

export function statePosition(
  state: Arbitration | null,
  { id, position }: CallInput<"council", "statePosition">,
  terms: Terms,
): ArbitrationEvent[] | Refusal {
  if (!state) return refuse("unknown-arbitration", `There is no arbitration "${id}". \`status\` lists yours.`);
  if (!state.parties.includes(position.project)) return refuse("not-a-party", `Only ${state.parties.join(", ")} take part in this.`);
  if (!isUnresolved(state)) return refuse("arbitration-ended", `This arbitration is ${state.state}. ${state.outcome}`);
  if (statementsOf(state, position.project).length >= STATEMENTS) {
    return refuse("rebuttal-used", "You have given your position and your one rebuttal. End your turn: the outcome comes as a prompt.");
  }
  if (state.state === "standing")
    return refuse("awaiting-ruling", "This is with the Council. End your turn: the ruling comes as a prompt.");
  return [...stated(state, position), ...nextStep(state, { ...state, positions: [...state.positions, kept(position)] }, terms)];
}

export const expire = (state: Arbitration | null, terms: Terms): ArbitrationEvent[] =>
  state?.state === "open" && terms.now >= state.deadline ? stood(state, terms) : [];

export function rule(state: Arbitration | null, by: Person, text: string): ArbitrationEvent[] {
  if (state?.state !== "standing") return [];
  const post = { kind: "ruling", arbitration: state.id, request: state.request, label: by.name, surface: by.surface, text } as const;
  return [
    { type: "ended", state: "ruled", outcome: text },
    record(state, `${by.name} ruled:\n${quote(text)}`),
    say(missionChannel(state.mission), { role: "council", name: by.id }, post),
  ];
}

/** Ends it with no outcome and wakes nobody, so that it does not hold back a mission that is reopened later. */
export function drop(state: Arbitration | null, reason: string): ArbitrationEvent[] {
  if (!state || !isUnresolved(state)) return [];
  const outcome = `Dropped without a ruling: ${reason}`;
  return [{ type: "ended", state: "settled", outcome }, record(state, outcome)];
}
