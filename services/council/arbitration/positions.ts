import type { Arbitration, Position } from "../../../shared/protocol/request.ts";

export type Dispute = Pick<Arbitration, "id" | "mission" | "question" | "parties" | "positions">;

/** A position and one rebuttal. */
export const STATEMENTS = 2;

export const statementsOf = ({ positions }: Dispute, project: string): Position[] => positions.filter((each) => each.project === project);

export const unheard = (dispute: Dispute): string[] => dispute.parties.filter((party) => statementsOf(dispute, party).length === 0);

export const holders = (dispute: Dispute): string[] =>
  dispute.parties.filter((party) => statementsOf(dispute, party).at(-1)?.stance === "hold");

/** Those who owe a position or, once everyone has given one, a rebuttal. */
export function awaited(dispute: Dispute): string[] {
  const first = unheard(dispute);
  if (first.length > 0) return first;
  return holders(dispute).length > 1 ? holders(dispute).filter((party) => statementsOf(dispute, party).length < STATEMENTS) : [];
}
