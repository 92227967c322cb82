import { addresses, type Entry } from "../../../shared/protocol/entry.ts";
import { FLEET, isPerson, sameAuthor } from "../../../shared/protocol/names.ts";
import { isEndedSortie, type Sortie } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { addresseeOf, allPods, hasOpenPull, seatOf } from "./lookup.ts";
import { openSortie } from "./sorties.ts";

export const isPersonsMessage = ({ author, kind }: Entry): boolean => isPerson(author) && kind === "message";

export function isOwnEntry(sortie: Sortie, agent: string, { author, project }: Entry): boolean {
  return sameAuthor(author, addresseeOf(sortie, agent)) && (agent === CAPTAIN || project === sortie.project);
}

/** Whether an entry calls for a turn of this agent. */
export function wakes(sortie: Sortie, agent: string, entry: Entry): boolean {
  if (isOwnEntry(sortie, agent, entry) || entry.kind === "progress" || entry.kind === "context") return false;
  if (entry.to !== undefined) return addresses(entry.to, addresseeOf(sortie, agent));
  if (agent !== CAPTAIN) return false;
  return entry.kind === "ruling" ? sortie.arbitrations.includes(entry.arbitration ?? "") : isPersonsMessage(entry) && !sortie.left;
}

/** Whether an entry, once shown to the Captain, lets it lift the seal. */
export const asksForMore = (entry: Entry): boolean =>
  isPersonsMessage(entry) || (entry.kind === "review" && sameAuthor(entry.author, FLEET));

const livePodIds = (sortie: Sortie): string[] => allPods(sortie).flatMap(({ id, life }) => (life === "live" ? [id] : []));

function resume(draft: Draft, agents: string[]): void {
  if (draft.sortie.state === "stopped") draft.add({ type: "sortie-resumed" });
  for (const agent of agents) {
    const { stopped, failure } = seatOf(draft.sortie, agent);
    if (stopped || failure) draft.add({ type: "agent-resumed", agent });
  }
}

function hearAsCaptain(draft: Draft, entry: Entry): void {
  const { sortie } = draft;
  const fromPerson = isPersonsMessage(entry);
  const summons = entry.kind === "arbitration" && entry.arbitration !== undefined && !sortie.arbitrations.includes(entry.arbitration);
  if (isEndedSortie(sortie)) {
    if (!fromPerson && !summons) return;
    openSortie(draft, { ...sortie, title: entry.text, cleared: fromPerson && sortie.cleared });
  }
  if (summons) draft.add({ type: "arbitration-joined", id: entry.arbitration! });
  if (fromPerson) resume(draft, [CAPTAIN, ...livePodIds(sortie)]);
  const waiver = (entry.project === sortie.project && entry.request) || null;
  if (fromPerson && waiver !== sortie.waiver) draft.add({ type: "waiver-set", request: waiver });
  if (asksForMore(entry)) draft.add({ type: "person-asked", seq: entry.seq });
  if (entry.kind === "ruling")
    for (const { number } of sortie.rounds.filter(hasOpenPull)) draft.add({ type: "round-unlocked", round: number });
  draft.add({ type: "agent-woken", agent: CAPTAIN, seq: entry.seq });
}

/** Considers entries of the mission's channel, each once. */
export function hear(draft: Draft, entries: Entry[]): void {
  const fresh = entries.filter(({ seq }) => seq > draft.sortie.heard);
  for (const entry of fresh) {
    if (wakes(draft.sortie, CAPTAIN, entry)) hearAsCaptain(draft, entry);
    for (const pod of livePodIds(draft.sortie).filter((id) => wakes(draft.sortie, id, entry))) {
      if (isPersonsMessage(entry)) resume(draft, [CAPTAIN, pod]);
      else if (entry.kind === "brief" && !seatOf(draft.sortie, pod).stopped) resume(draft, [pod]);
      draft.add({ type: "agent-woken", agent: pod, seq: entry.seq });
    }
  }
  if (fresh.length > 0) draft.add({ type: "entries-heard", upTo: fresh.at(-1)!.seq });
}
