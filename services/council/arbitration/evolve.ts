import { z } from "zod";
import { Said } from "../../../shared/protocol/entry.ts";
import { Name, Time } from "../../../shared/protocol/names.ts";
import { Arbitration, Position } from "../../../shared/protocol/request.ts";

export const ArbitrationEvent = z.discriminatedUnion("type", [
  Arbitration.pick({ id: true, mission: true, anchor: true, question: true, parties: true, deadline: true }).extend({
    type: z.literal("opened"),
  }),
  z.object({ type: z.literal("stated"), position: Position }),
  z.object({ type: z.literal("rebuttalsInvited"), deadline: Time }),
  z.object({ type: z.literal("stood"), request: Name }),
  z.object({ type: z.literal("ended"), state: z.enum(["settled", "ruled"]), outcome: z.string() }),
  Said,
]);
export type ArbitrationEvent = z.infer<typeof ArbitrationEvent>;

export function evolve(state: Arbitration | null, event: ArbitrationEvent): Arbitration | null {
  if (event.type === "opened") {
    const { id, mission, anchor, question, parties, deadline } = event;
    return { id, mission, anchor, question, parties, deadline, positions: [], state: "open" };
  }
  if (!state) return null;
  switch (event.type) {
    case "stated":
      return { ...state, positions: [...state.positions, event.position] };
    case "rebuttalsInvited":
      return { ...state, deadline: event.deadline };
    case "stood":
      return { ...state, state: "standing", request: event.request };
    case "ended":
      return { ...state, state: event.state, outcome: event.outcome };
    case "said":
      return state;
  }
}
