import { arbitrationChannel, type Channel, type Entry, missionChannel } from "../../../shared/protocol/entry.ts";
import type { Mission } from "../../../shared/protocol/mission.ts";
import { isPerson } from "../../../shared/protocol/names.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { personIn } from "../cards/post.ts";
import type { Desk } from "../desk.ts";
import type { Place } from "../outbound/rules/queue.ts";

const NEWS: Entry["kind"][] = ["answer", "delivery", "failure", "ruling", "ended"];
/** A project's channel does not get its history when it is first bound. */
const ADDRESS_NEWS_MS = 24 * 3600_000;

/** Whether an entry makes a new message. An outside agent's does only when it is meant for a person. */
export function isNews({ kind, author, to, channel, surface }: Entry): boolean {
  if (channel.kind === "address") return surface !== "slack" && ["message", "request", ...NEWS].includes(kind);
  if (kind !== "message") return NEWS.includes(kind);
  if (isPerson(author)) return false;
  return to === undefined ? author.role !== "guest" : personIn(to) !== undefined;
}

/** Queues a channel's news in order. Entries reach the service in any order and on any instance, so this reads from a cursor. */
async function relay(
  { bus, memory, outbox }: Desk,
  channel: Channel,
  placesOf: (entry: Entry) => Promise<Place[]> | Place[],
): Promise<void> {
  const key = `${channel.kind}-${channel.id}`;
  const entries = await bus.channels.list(channel, (await memory.cursors.load(key)) ?? 0);
  for (const entry of entries.filter(isNews)) {
    for (const place of await placesOf(entry)) await outbox.show(place, { kind: "entry", channel, seq: entry.seq });
  }
  if (entries.length > 0) await memory.cursors.update(key, (seq) => Math.max(seq ?? 0, entries.at(-1)!.seq));
}

export async function showStatus({ bus, outbox }: Desk, id: string): Promise<Mission | null> {
  const mission = await bus.views.get(VIEWS.mission, id);
  for (const thread of mission?.threads ?? []) await outbox.show(thread, { kind: "status", mission: id });
  return mission;
}

/** Brings a mission's threads up to date: the status card first, then the news. */
export async function showMission(desk: Desk, id: string): Promise<Mission | null> {
  const mission = await showStatus(desk, id);
  // A mission's first entries come before its view, whose arrival relays them.
  if (mission) await relay(desk, missionChannel(id), () => mission.threads);
  return mission;
}

export const relayArbitration = (desk: Desk, id: string, place: Place): Promise<void> => relay(desk, arbitrationChannel(id), () => [place]);

async function addressPlaces({ bus, config, workspace }: Desk, entry: Entry): Promise<Place[]> {
  const channel = config().projects[entry.channel.id]?.channel;
  if (!channel || entry.at < Date.now() - ADDRESS_NEWS_MS) return [];
  const mission = entry.mission ? await bus.views.get(VIEWS.mission, entry.mission) : null;
  if (entry.kind === "request" && !mission) throw new Error("The request's mission is not stored yet.");
  const threads = mission?.threads ?? [];
  const isKnownThere = entry.kind === "request" && threads.some((thread) => thread.channel === channel);
  return isKnownThere || (await workspace.anyPrivate(threads)) ? [] : [{ channel }];
}

export async function showEntry(desk: Desk, entry: Entry): Promise<void> {
  if (!isNews(entry)) return;
  const { kind, id } = entry.channel;
  if (kind === "mission") await showMission(desk, id);
  else if (kind === "address") {
    if (desk.config().projects[id]?.channel) await relay(desk, entry.channel, (each) => addressPlaces(desk, each));
  } else {
    const room = await desk.memory.rooms.load(id);
    if (room?.own && room.place) await relayArbitration(desk, id, room.place);
  }
}
