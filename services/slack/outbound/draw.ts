import { readStatus } from "../../../shared/bus/missions.ts";
import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { arbitrationCard } from "../cards/arbitration.ts";
import type { Message } from "../cards/blocks.ts";
import { entryPost, replyPages } from "../cards/post.ts";
import { reminder, requestCard } from "../cards/request.ts";
import { type Dispute, statusCard } from "../cards/status.ts";
import type { Desk } from "../desk.ts";
import type { Content } from "./rules/queue.ts";

async function readDispute({ bus, memory }: Desk, id: string): Promise<Dispute[]> {
  const [arbitration, room] = await Promise.all([bus.views.get(VIEWS.arbitration, id), memory.rooms.load(id)]);
  return arbitration ? [{ arbitration, channel: room?.own ? room.place?.channel : undefined }] : [];
}

/** The message for some content as things stand now, and the mission that it is about; null when there is nothing to say. */
export async function draw(desk: Desk, content: Exclude<Content, { kind: "archive" }>): Promise<(Message & { mission?: string }) | null> {
  const { bus } = desk;
  switch (content.kind) {
    case "status": {
      const status = await readStatus(bus, content.mission);
      if (isRefusal(status)) return null;
      const ids = new Set(status.sorties.flatMap(({ arbitrations }) => arbitrations));
      const disputes = await Promise.all([...ids].map((id) => readDispute(desk, id)));
      return { ...statusCard(status, disputes.flat()), mission: status.id };
    }
    case "request": {
      const request = await bus.views.get(VIEWS.request, content.id);
      return request && { ...requestCard(request, content.deciders), mission: request.mission };
    }
    case "reminder": {
      const request = await bus.views.get(VIEWS.request, content.id);
      return request?.state === "open" ? { ...reminder(request, content.deciders), mission: request.mission } : null;
    }
    case "arbitration": {
      const arbitration = await bus.views.get(VIEWS.arbitration, content.id);
      // In a channel of its own, each position is a post.
      const hasPosts = (await desk.memory.rooms.load(content.id))?.own;
      return arbitration && arbitrationCard(hasPosts ? { ...arbitration, positions: [] } : arbitration);
    }
    case "entry": {
      const entry = await bus.channels.at(content.channel, content.seq);
      return entry ? { ...entryPost(entry), mission: entry.channel.kind === "mission" ? entry.channel.id : entry.mission } : null;
    }
    case "reply":
      return replyPages(content.markdown)[content.page] ?? null;
  }
}
