import { type Arbitration, isUnresolved } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { refusalOf } from "../api.ts";
import type { Desk } from "../desk.ts";
import type { Room } from "../records.ts";
import { councilsOf } from "./deciders.ts";

const NAME_ATTEMPTS = 5;
const INVITES_PER_CALL = 100;

/** Makes the channel, or finds the one that an earlier attempt made. Gives undefined where the workspace forbids it. */
async function ensureChannel(
  { client, workspace, log }: Desk,
  { id, parties }: Arbitration,
  is_private: boolean,
): Promise<string | undefined> {
  const stem = `${`fleet-${parties.join("-")}`.slice(0, 50)}-${id.slice(-24)}`.toLowerCase();
  for (let attempt = 1; attempt <= NAME_ATTEMPTS; attempt++) {
    const name = attempt === 1 ? stem : `${stem}-${attempt}`;
    try {
      return (await client.conversations.create({ name, is_private })).channel?.id;
    } catch (error) {
      const refusal = refusalOf(error);
      if (refusal === undefined) throw error;
      if (refusal !== "name_taken") {
        log.warn({ arbitration: id, refusal }, "Slack refused a new channel, so a thread is used");
        return undefined;
      }
      const { user } = await workspace.self();
      const ours = (await workspace.joined("public_channel,private_channel")).find((each) => each.name === name && each.creator === user);
      if (ours) return ours.id;
    }
  }
  return undefined;
}

async function choose(desk: Desk, arbitration: Arbitration, people: string[]): Promise<Pick<Room, "place" | "own">> {
  const threads = (await desk.bus.views.get(VIEWS.mission, arbitration.mission))?.threads ?? [];
  if (threads.length === 0 && (people.length === 0 || !isUnresolved(arbitration))) return { place: null, own: false };
  const channel = await ensureChannel(desk, arbitration, threads.length === 0 || (await desk.workspace.anyPrivate(threads)));
  return channel ? { place: { channel }, own: true } : { place: threads[0] ?? null, own: false };
}

/** The place where an arbitration is shown, with the parties' Council invited. Safe to repeat. */
export async function ensureRoom(desk: Desk, arbitration: Arbitration): Promise<Room> {
  const { client, memory, config, log } = desk;
  const { id, parties } = arbitration;
  const people = councilsOf(config(), parties);
  const chosen = (await memory.rooms.load(id)) ?? { arbitration: id, invited: false, ...(await choose(desk, arbitration, people)) };
  const room = await memory.rooms.update(id, (first) => first ?? chosen);
  if (!room.own || !room.place || room.invited) return room;

  const { channel } = room.place;
  await memory.rooms.update(channel, () => room);
  for (let from = 0; from < people.length; from += INVITES_PER_CALL) {
    const users = people.slice(from, from + INVITES_PER_CALL).join(",");
    await client.conversations.invite({ channel, users, force: true }).catch((error: unknown) => {
      const refusal = refusalOf(error);
      if (refusal === undefined) throw error;
      log.info({ channel, refusal }, "not everyone was invited; the others get the ruling card by DM");
    });
  }
  return memory.rooms.update(id, () => ({ ...room, invited: true }));
}
