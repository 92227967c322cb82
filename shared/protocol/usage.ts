import { z } from "zod";

export const Usage = z.object({ turns: z.number(), tokens: z.number(), usd: z.number() });
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = { turns: 0, tokens: 0, usd: 0 };

export const sumUsage = (all: Usage[]): Usage =>
  all.reduce((sum, each) => ({ turns: sum.turns + each.turns, tokens: sum.tokens + each.tokens, usd: sum.usd + each.usd }), NO_USAGE);

/** A mission's spend, kept by the council service. */
export const Budget = z.object({
  /** Running totals, by project or specialist. */
  spent: z.record(z.string(), Usage),
  /** The mission's turn count when a person last acted. */
  turnsAtLastPerson: z.number(),
  /** The mission's spend when the Council last renewed its budget. */
  usdAtLastGrant: z.number(),
  pauses: z.number(),
  /** The budget request that holds the mission. No turn starts while this is set. */
  pausedBy: z.string().nullable(),
});
export type Budget = z.infer<typeof Budget>;
