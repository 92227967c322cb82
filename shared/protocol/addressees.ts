import type { Config } from "./config.ts";
import { type Addressee, addresses, addressOf } from "./entry.ts";
import type { Mission } from "./mission.ts";
import { refuse, type Refusal } from "./refusal.ts";
import { isEndedSortie, type Sortie } from "./sortie.ts";

/** Turns `to` as someone wrote it into the address of one who can hear it. `near` is the writer's own project. */
export function resolveAddressee(to: string, config: Config, mission: Mission, sorties: Sortie[], near?: string): string | Refusal {
  const nearestFirst = sorties.toSorted((a, b) => Number(b.project === near) - Number(a.project === near));
  const pods = nearestFirst.flatMap(({ project, rounds }) =>
    rounds.flatMap((round) => round.pods.map(({ name, life }) => ({ role: "pod" as const, name, project, life }))),
  );
  // Only a person can reopen a sortie that has ended.
  const isGone = (sortie: Sortie): boolean => sortie.left || (near !== undefined && isEndedSortie(sortie));
  const present: Addressee[] = [
    ...nearestFirst.filter((sortie) => !isGone(sortie)).map(({ project }) => ({ role: "captain" as const, name: project })),
    ...pods.filter(({ life }) => life === "live"),
    ...Object.keys(config.specialists).map((name) => ({ role: "specialist" as const, name })),
    ...mission.members.filter(({ role }) => role !== "captain"),
  ];
  const found = present.find((each) => addresses(to, each));
  if (found) return addressOf(found);
  if (pods.some((pod) => addresses(to, pod))) return refuse("agent-retired", `The Pod "${to}" is retired. Write to its Captain instead.`);
  if (sorties.some(({ project }) => addresses(to, { role: "captain", name: project }))) {
    return refuse("agent-retired", `The sortie of "${to}" has ended. Invite the project again to bring it back.`);
  }
  const names = [...new Set(present.map(addressOf))].join(", ");
  return refuse("unknown-addressee", `Nobody in this mission is called "${to}". You can write to: ${names}.`);
}
