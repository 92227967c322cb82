import type { Arbitration, Position } from "../../../shared/protocol/request.ts";
import { type Block, context, dotted, inert, type Message, moment, section } from "./blocks.ts";
import { type Document, excerpt } from "./reader.ts";

const CARD_SIZE = 6000;

/** Quoted line by line, so that a position cannot pass itself off as another party's. */
const quoted = (text: string): string => text.replace(/^/gm, "> ");

export const positionsText = (positions: Position[]): string =>
  positions.map(({ project, stance, text }) => `**${project}** ${stance}s:\n\n${quoted(text)}`).join("\n\n");

function standing({ state, deadline }: Arbitration): string {
  if (state === "open") return `:hourglass_flowing_sand: The Captains have until ${moment(deadline)} to agree`;
  if (state === "standing") return ":raised_hand: The Captains do not agree, so the Council rules";
  return state === "ruled" ? ":white_check_mark: Ruled by the Council" : ":white_check_mark: Settled by the Captains";
}

export function arbitrationDocument(arbitration: Arbitration): Document {
  const { parties, question, positions, outcome, mission } = arbitration;
  const head: Block[] = [section(`:scales: *Arbitration between ${inert(parties.join(" and "))}*`)];
  const markdown = [question, outcome && `**Outcome**\n\n${quoted(outcome)}`, positionsText(positions)].filter(Boolean).join("\n\n");
  return { title: "Arbitration", head, markdown, foot: [context(dotted(standing(arbitration), `mission \`${mission}\``))] };
}

export function arbitrationCard(arbitration: Arbitration): Message {
  const { head, markdown, foot } = arbitrationDocument(arbitration);
  return {
    text: `Arbitration: ${inert(arbitration.question)}`,
    blocks: [...head, ...excerpt(markdown, CARD_SIZE, { arbitration: arbitration.id }), ...foot],
  };
}
