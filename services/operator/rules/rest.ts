import type { Entry } from "../../../shared/protocol/entry.ts";
import type { Rest } from "../../../shared/protocol/mission.ts";
import { isPerson } from "../../../shared/protocol/names.ts";
import type { MissionEvent, MissionState } from "./evolve.ts";

export const SPECIALIST = "specialist.";

export const answerId = ({ seq }: Entry): string => `answer-${seq}`;

export const isAnswered = (question: Entry, entries: Entry[]): boolean =>
  entries.some(({ id, author }) => id === answerId(question) && author.role !== "guest");

/** Null takes the mission up again. */
export const restAs = (state: MissionState | null, rest: Rest | null): MissionEvent[] =>
  (state?.rest?.state ?? null) === rest ? [] : [{ type: "restChanged", rest }];

/** A mission without a project is finished while no person waits for an answer. Only a later question undoes its archiving. */
export function settle(state: MissionState | null, entries: Entry[]): MissionEvent[] {
  if (state?.projects.length !== 0) return [];
  const waiting = entries.filter((entry) => isPerson(entry.author) && entry.to?.startsWith(SPECIALIST) && !isAnswered(entry, entries));
  const { rest } = state;
  if (rest?.state === "archived" && !waiting.some(({ at }) => at > rest.at)) return [];
  return restAs(state, state.unrouted || waiting.length > 0 ? null : "finished");
}
