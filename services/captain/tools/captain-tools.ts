import type { Refusal } from "../../../shared/protocol/refusal.ts";
import type { CAPTAIN_TOOLS } from "../../../shared/protocol/tools.ts";
import type { Captain } from "../captain.ts";
import { CAPTAIN } from "../rules/events.ts";
import { MISSION_HANDLERS } from "./mission-tools.ts";
import { REVIEW_HANDLERS } from "./review-tools.ts";
import { ROUND_HANDLERS } from "./round-tools.ts";
import { dispatch, type Handlers, SHARED_HANDLERS } from "./shared-tools.ts";

const HANDLERS: Handlers<typeof CAPTAIN_TOOLS> = { ...ROUND_HANDLERS, ...REVIEW_HANDLERS, ...MISSION_HANDLERS, ...SHARED_HANDLERS };

export const callCaptainTool = (captain: Captain, mission: string, tool: string, input: unknown): Promise<object | Refusal> =>
  dispatch(HANDLERS, { captain, mission, agent: CAPTAIN }, tool, input);

/** Triage has no sortie yet. Its conversation is given only the tools that need none. */
export const callTriageTool = (captain: Captain, mission: string, tool: string, input: unknown): Promise<object | Refusal> =>
  HANDLERS[tool as keyof typeof HANDLERS]({ captain, mission, agent: CAPTAIN }, input as never);
