import type { InboxItem } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Desk } from "../desk.ts";

const RETRY_MS = 5000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Every instance keeps a timer for every open request; the outbox posts each reminder once. */
export async function startReminders({ bus, config, memory, outbox, log }: Desk): Promise<(item: InboxItem) => void> {
  const timers = new Map<string, NodeJS.Timeout>();
  const remind = async ({ id }: InboxItem): Promise<void> => {
    if ((await bus.views.get(VIEWS.request, id))?.state !== "open") return;
    const card = await memory.cards.load(id);
    if (!card?.routed) throw new Error("The card has not been placed yet.");
    const told = new Set<string>();
    // A later copy is for those whom the first did not reach, so each person is named once.
    for (const { place, deciders: all } of card.copies.toReversed()) {
      const deciders = all.filter((user) => !told.has(user));
      for (const user of deciders) told.add(user);
      if (deciders.length > 0) await outbox.show(place, { kind: "reminder", id, deciders });
    }
  };
  const arm = (item: InboxItem, wait = item.openedAt + config().slack.reminderMinutes * 60_000 - Date.now()): void => {
    const ring = (): void => {
      timers.delete(item.id);
      remind(item).catch((err: unknown) => {
        log.debug({ err, request: item.id }, "will try a reminder again");
        arm(item, RETRY_MS);
      });
    };
    if (!timers.has(item.id)) timers.set(item.id, setTimeout(ring, Math.min(Math.max(wait, 0), LONGEST_TIMER_MS)).unref());
  };
  bus.views.watch(VIEWS.inbox, ">", (item) => arm(item));
  for (const item of await bus.views.list(VIEWS.inbox)) arm(item);
  return (item) => arm(item);
}
