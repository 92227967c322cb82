import type { SlackThread } from "../../../shared/protocol/mission.ts";
import { type Arbitration, isUnresolved, type Request } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Desk } from "../desk.ts";
import type { Place } from "../outbound/rules/queue.ts";
import type { Copy } from "../records.ts";
import { decidersOf } from "./deciders.ts";
import { relayArbitration, showMission, showStatus } from "./entries.ts";
import { ensureRoom } from "./rooms.ts";

const samePlace = (a: Place, b: Place): boolean => a.channel === b.channel && a.thread === b.thread;

async function showCopies({ outbox }: Desk, id: string, copies: Copy[]): Promise<void> {
  for (const { place, deciders } of copies) await outbox.show(place, { kind: "request", id, deciders });
}

/** A copy is recorded before it is queued, so that a decision reaches every card that was ever posted. */
async function addCopies(desk: Desk, id: string, copies: Copy[], routed = false): Promise<{ routed: boolean }> {
  const card = await desk.memory.cards.update(id, (before) => {
    const known = before?.copies ?? [];
    const fresh = copies.filter(({ place }) => !known.some((copy) => samePlace(copy.place, place)));
    return { copies: [...known, ...fresh], routed: routed || (before?.routed ?? false) };
  });
  await showCopies(desk, id, card.copies);
  return card;
}

async function directCopies({ workspace }: Desk, users: string[]): Promise<Copy[]> {
  const channels = await Promise.all(users.map((user) => workspace.direct(user)));
  return channels.flatMap((channel, index) => (channel ? [{ place: { channel }, deciders: [users[index]!] }] : []));
}

/** For a card that Slack would not take in a channel. */
export async function showPrivately(desk: Desk, id: string, deciders: string[], refusedIn: string): Promise<void> {
  if ((await desk.bus.views.get(VIEWS.request, id))?.state !== "open") return;
  const known = (await desk.memory.cards.load(id))?.copies ?? [];
  const copies = (await directCopies(desk, deciders)).filter(
    ({ place }) => place.channel !== refusedIn && !known.some((copy) => samePlace(copy.place, place)),
  );
  if (copies.length > 0) await addCopies(desk, id, copies);
}

/** Copies for those who are in none of the places where the card is. A private mission stays out of the project's channel. */
async function furtherCopies(desk: Desk, request: Request, places: Place[], threads: SlackThread[]): Promise<Copy[]> {
  const { workspace, config } = desk;
  const present = new Set((await Promise.all(places.map(({ channel }) => workspace.members(channel)))).flat());
  const absent = decidersOf(config(), request).filter((user) => !present.has(user));
  if (absent.length === 0) return [];
  const channel = config().projects[request.project]?.channel;
  const members = channel && !(await workspace.anyPrivate(threads)) ? await workspace.members(channel) : [];
  const there = absent.filter((user) => members.includes(user));
  const directs = await directCopies(
    desk,
    absent.filter((user) => !there.includes(user)),
  );
  return channel && there.length > 0 ? [{ place: { channel }, deciders: there }, ...directs] : directs;
}

async function showRoom(desk: Desk, arbitration: Arbitration): Promise<Place[]> {
  const { place, own } = await ensureRoom(desk, arbitration);
  if (!place) return [];
  await desk.outbox.show(place, { kind: "arbitration", id: arbitration.id });
  if (own) await relayArbitration(desk, arbitration.id, place);
  return [place];
}

export async function showRequest(desk: Desk, request: Request): Promise<void> {
  // A card that is up needs only its edit, and must not wait behind the mission's other news.
  const card = request.state === "open" ? null : await desk.memory.cards.load(request.id);
  if (card?.routed) return showCopies(desk, request.id, card.copies);
  const threads = (await showMission(desk, request.mission))?.threads ?? [];
  const arbitration =
    request.kind === "ruling" && request.arbitration ? await desk.bus.views.get(VIEWS.arbitration, request.arbitration) : null;
  const places = arbitration ? await showRoom(desk, arbitration) : threads;
  const deciders = decidersOf(desk.config(), request);
  const { routed } = await addCopies(
    desk,
    request.id,
    places.map((place) => ({ place, deciders })),
  );
  if (!routed && request.state === "open") await addCopies(desk, request.id, await furtherCopies(desk, request, places, threads), true);
}

export async function showArbitration(desk: Desk, arbitration: Arbitration): Promise<void> {
  await showRoom(desk, arbitration);
  await showStatus(desk, arbitration.mission);
  if (isUnresolved(arbitration)) return;
  // An archived channel takes no edits, so the ruling card must be final first.
  const request = arbitration.request ? await desk.bus.views.get(VIEWS.request, arbitration.request) : null;
  if (request?.state === "open") throw new Error("The ruling request is not closed yet.");
  if (request) await showRequest(desk, request);
  const room = await desk.memory.rooms.load(arbitration.id);
  if (room?.own && room.place) await desk.outbox.show(room.place, { kind: "archive" });
}
