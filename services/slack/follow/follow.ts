import { setTimeout as delay } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { STREAMS, subjects } from "../../../shared/protocol/subjects.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import type { Desk } from "../desk.ts";
import { showEntry, showMission, showStatus } from "./entries.ts";
import { startReminders } from "./reminders.ts";
import { showArbitration, showRequest } from "./requests.ts";

/** One step of a mission changes its views several times, and the status card needs one look at them. */
const GATHER_MS = 50;

/** Turns what happens in the fleet into work for the outbox. */
export async function followFleet(desk: Desk): Promise<void> {
  const { views, channels, streams } = desk.bus;
  const lanes = new Lanes();
  const approved = new LRUCache<string, true>({ max: 100 });
  const gathering = new Map<string, Promise<void>>();
  const refreshStatus = (mission: string): Promise<void> => {
    const refresh =
      gathering.get(mission) ??
      delay(GATHER_MS).then(async () => {
        gathering.delete(mission);
        await showStatus(desk, mission);
      });
    gathering.set(mission, refresh);
    return refresh;
  };
  const remindOf = await startReminders(desk);
  await channels.consume("slack-entries", (entry) => lanes.run(entry.channel.id, () => showEntry(desk, entry)));
  await views.consume("slack-missions", VIEWS.mission, async ({ id }) => void (await lanes.run(id, () => showMission(desk, id))));
  await views.consume("slack-sorties", VIEWS.sortie, ({ mission }) => refreshStatus(mission));
  await views.consume("slack-arbitrations", VIEWS.arbitration, (each) => lanes.run(each.id, () => showArbitration(desk, each)));
  await views.consume("slack-requests", VIEWS.request, (request) => {
    if (request.state === "open") remindOf(request);
    return lanes.run(request.arbitration ?? request.id, async () => {
      // Spending an approval changes its view, and not its card.
      if (request.state === "approved" && approved.has(request.id)) return;
      await showRequest(desk, request);
      if (request.state === "approved") approved.set(request.id, true);
    });
  });
  // A budget names its mission only in its subject.
  await streams.consume(STREAMS.views, "slack-budgets", subjects.view(VIEWS.budget.name, "*"), ({ subject }) =>
    refreshStatus(subject.split(".").at(-1)!),
  );
}
