import { readSorties } from "../../../shared/bus/missions.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import { missionStatus, usageOf } from "../../../shared/protocol/status.ts";
import { STREAMS, subjects } from "../../../shared/protocol/subjects.ts";
import { transcriptOf } from "../../../shared/protocol/turn.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Gateway } from "../gateway.ts";
import type { MissionDetail } from "./shapes.ts";

async function othersIn({ bus, config }: Gateway, mission: string): Promise<MissionDetail["others"]> {
  const possible: MissionDetail["others"] = [
    { id: transcriptOf.operator, name: "Operator", role: "operator" },
    ...Object.keys(config().specialists).map((name) => ({ id: transcriptOf.specialist(name), name, role: "specialist" as const })),
    ...Object.keys(config().projects).map((name) => ({ id: transcriptOf.triage(name), name, role: "triage" as const })),
  ];
  const lastLines = await Promise.all(possible.map(({ id }) => bus.streams.last(STREAMS.transcripts, subjects.transcript(mission, id))));
  return possible.filter((_, index) => lastLines[index]);
}

export async function missionDetail(gateway: Gateway, mission: Mission): Promise<MissionDetail> {
  const { bus, config } = gateway;
  const [sorties, budget, arbitrations, others] = await Promise.all([
    readSorties(bus, mission),
    bus.views.get(VIEWS.budget, mission.id),
    bus.views.list(VIEWS.arbitration),
    othersIn(gateway, mission.id),
  ]);
  return {
    ...missionStatus(mission, sorties, budget),
    arbitrations: arbitrations.filter((each) => each.mission === mission.id).sort((a, b) => b.anchor - a.anchor),
    spent: { ...budget?.spent, ...Object.fromEntries(sorties.map((sortie) => [sortie.project, usageOf(sortie)])) },
    pausesAtUsd: (budget?.usdAtLastGrant ?? 0) + config().budget.usd,
    others,
  };
}
