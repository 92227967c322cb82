import { setTimeout as delay } from "node:timers/promises";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { allPages, ifRefused, patiently } from "../api.ts";
import type { Desk } from "../desk.ts";
import { isDirect, type SlackMessage } from "../workspace.ts";
import { mentionOf, store } from "./input.ts";
import { usersIn } from "./plain-text.ts";

const CURSOR = "mentions";
const FURTHEST_BACK_MS = 3 * 24 * 3600_000;
const CLOCK_MARGIN_MS = 60_000;
const MOST_MISSIONS = 100;
const LONGEST_BACKOFF_MS = 30_000;

const timeOf = (ts: string | undefined): number => Number(ts ?? 0) * 1000;

/** History lists only the first message of a thread, so replies are looked for under recent messages and in missions' threads. */
async function messagesSince(
  { client, workspace }: Desk,
  channel: string,
  missionThreads: string[],
  since: number,
): Promise<SlackMessage[]> {
  const pages = await allPages(
    (cursor) => patiently(() => client.conversations.history({ channel, cursor, limit: 200 })),
    ({ messages }) => timeOf(messages?.at(-1)?.ts) < since,
  );
  const messages: SlackMessage[] = pages.flatMap((page) => page.messages ?? []);
  const active = messages.filter(({ latest_reply }) => timeOf(latest_reply) >= since).map(({ ts }) => ts!);
  const older = missionThreads.filter((thread) => !messages.some(({ ts }) => ts === thread));
  for (const thread of new Set([...active, ...older])) {
    messages.push(...(await patiently(() => workspace.messages({ channel, thread }, since)).catch(ifRefused([]))));
  }
  return messages.filter(({ ts }) => timeOf(ts) >= since).sort((a, b) => timeOf(a.ts) - timeOf(b.ts));
}

async function scan(desk: Desk): Promise<void> {
  const { bus, memory, workspace } = desk;
  const began = Date.now();
  const since = Math.max((await memory.cursors.load(CURSOR)) ?? began, began - FURTHEST_BACK_MS);
  const { user: bot } = await workspace.self();
  const threads = (await bus.views.list(VIEWS.mission)).flatMap((mission) => mission.threads).slice(-MOST_MISSIONS);
  for (const { id: channel } of await workspace.joined("public_channel,private_channel,im")) {
    const known = threads.filter((each) => each.channel === channel).map(({ thread }) => thread);
    for (const message of await messagesSince(desk, channel, known, since).catch(ifRefused([]))) {
      const mention = mentionOf(channel, message);
      if (mention && (isDirect(channel) || usersIn(mention.text).includes(bot))) await store(bus, mention);
    }
  }
  await memory.cursors.update(CURSOR, (before) => Math.max(before ?? 0, began - CLOCK_MARGIN_MS));
}

/** Gives a function that looks for missed mentions, until it succeeds. Nothing from before Fleet's first start is taken up. */
export async function prepareCatchUp(desk: Desk): Promise<() => void> {
  await desk.memory.cursors.update(CURSOR, (before) => before ?? Date.now());
  let wanted = false;
  let running = false;
  const run = async (): Promise<void> => {
    running = true;
    for (let failures = 0; wanted;) {
      wanted = false;
      await scan(desk).catch(async (err: unknown) => {
        desk.log.warn({ err }, "will look for missed mentions again");
        wanted = true;
        await delay(Math.min(500 * 2 ** failures++, LONGEST_BACKOFF_MS));
      });
    }
    running = false;
  };
  return () => {
    wanted = true;
    if (!running) void run();
  };
}
