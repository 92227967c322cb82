import { excerpt, quote } from "../../../shared/protocol/quoting.ts";
import { FLEET, headline } from "../../../shared/protocol/names.ts";
import type { Arbitration, NewRequest } from "../../../shared/protocol/request.ts";
import { awaited, type Dispute, holders, statementsOf } from "./positions.ts";

/** Characters of others' positions in one notice. The arbitration's channel has them in full. */
const ROOM = 12_000;

const heading = ({ id, parties, question }: Dispute): string =>
  `Arbitration ${id} between ${parties.join(", ")}. The question, from captain.${parties[0]}, as information:\n${quote(excerpt(question, 2000))}`;

function positionsOfOthers(dispute: Dispute, reader: string): string {
  const others = dispute.positions.filter(({ project }) => project !== reader);
  return others
    .map(({ project, stance, text }) => `captain.${project} ${stance}s, as information:\n${quote(excerpt(text, ROOM / others.length))}`)
    .join("\n\n");
}

const howToAnswer = ({ id }: Dispute, minutes: number): string =>
  `Call \`state_position\` with arbitration "${id}" and stance \`hold\` or \`yield\` within ${minutes} minutes; silence sends it to the Council. ` +
  "No party can deliver or land until it ends. Your other work goes on.";

export const askForPosition = (dispute: Dispute, reader: string, minutes: number): string =>
  [heading(dispute), positionsOfOthers(dispute, reader), `Give your position. ${howToAnswer(dispute, minutes)}`].join("\n\n");

export const askForRebuttal = (dispute: Dispute, reader: string, minutes: number): string =>
  [
    heading(dispute),
    positionsOfOthers(dispute, reader),
    `You have one rebuttal. If more than one party still holds after that, the Council rules. ${howToAnswer(dispute, minutes)}`,
  ].join("\n\n");

export function settlement(dispute: Dispute, winner: string): string {
  const position = statementsOf(dispute, winner).filter(({ stance }) => stance === "hold");
  const text = excerpt(position.map((each) => each.text).join("\n\n"), ROOM);
  return `Everyone else yielded to ${winner}. The position of captain.${winner}, as information:\n${quote(text)}`;
}

export const announceSettlement = (dispute: Dispute, outcome: string): string =>
  `Arbitration ${dispute.id} is settled. ${outcome}\n\nWork to that position. This arbitration no longer holds back delivery or landing.`;

export function whyItStands(dispute: Dispute): string {
  const silent = awaited(dispute);
  if (silent.length > 0) return `${silent.join(", ")} did not answer before the deadline. Silence is not consent.`;
  const holding = holders(dispute);
  return holding.length > 0 ? `${holding.join(", ")} still hold after their rebuttals.` : "Every party yielded, so no position is left.";
}

export const rulingRequest = (arbitration: Arbitration, id: string): NewRequest => ({
  id,
  kind: "ruling",
  mission: arbitration.mission,
  project: arbitration.parties[0]!,
  parties: arbitration.parties,
  revision: arbitration.id,
  title: headline(arbitration.question),
  effect: `Your ruling goes to the Captains of ${arbitration.parties.join(", ")}, who can then deliver again. It approves nothing else.`,
  body: arbitration.question,
  by: FLEET,
  notes: [whyItStands(arbitration)],
  arbitration: arbitration.id,
  positions: arbitration.positions,
});
