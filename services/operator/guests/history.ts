import type { Bus } from "../../../shared/bus/bus.ts";
import { Channel, type Entry } from "../../../shared/protocol/entry.ts";
import { type HistoryPage, HistoryQuery } from "../../../shared/protocol/history.ts";
import { explain, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { subjects } from "../../../shared/protocol/subjects.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import { Backlog } from "./backlog.ts";

/** Leaves room in a 1 MiB message for the one entry that a page always has. */
const PAGE_BYTES = 400_000;

async function page(bus: Bus, json: unknown): Promise<HistoryPage | Refusal> {
  const query = HistoryQuery.safeParse(json);
  if (!query.success) return refuse("invalid-input", json === undefined ? "The request is not JSON." : explain(query.error));
  const [channel, another] = Channel.shape.kind.options.flatMap((kind) => (query.data[kind] ? [{ kind, id: query.data[kind] }] : []));
  if (!channel || another) return refuse("invalid-input", 'Name one channel, as in {"mission": "m0123456789"}.');

  const entries: Entry[] = [];
  let bytes = 0;
  for await (const entry of bus.channels.read(channel, query.data.after)) {
    bytes += Buffer.byteLength(JSON.stringify(entry));
    if (entries.length === query.data.limit || (entries.length > 0 && bytes > PAGE_BYTES)) return { entries, next: entries.at(-1)!.seq };
    entries.push(entry);
  }
  return { entries, next: null };
}

/** Outside agents may not use the JetStream API, so they read history here, each one page at a time. */
export function serveHistory(bus: Bus): void {
  const backlog = new Backlog("requests for history");
  const lanes = new Lanes();
  bus.calls.endpoint("history", subjects.history("*"), (json, guest) =>
    backlog.admit(guest, () => lanes.run(guest, () => page(bus, json))),
  );
}
