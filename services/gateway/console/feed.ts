import { setTimeout as delay } from "node:timers/promises";
import { isCouncil } from "../../../shared/protocol/config.ts";
import type { Person } from "../../../shared/protocol/names.ts";
import { subjects } from "../../../shared/protocol/subjects.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import type { Gateway } from "../gateway.ts";
import type { Board } from "./board.ts";
import type { Update } from "./shapes.ts";

const PACE_MS = 100;
const QUIET_MS = 5000;

/** Each subject to watch, and how many of its tokens after the first name a topic. */
const WATCHED: [string, number][] = [
  [subjects.channel({ kind: "mission", id: "*" }), 2],
  [subjects.channel({ kind: "arbitration", id: "*" }), 2],
  [subjects.transcript("*", "*"), 3],
  [subjects.view("*", ">"), 3],
];

/** All that a console follows, in one stream, because a browser opens only six connections to a server for all its windows. */
export async function* feed({ bus, config }: Gateway, board: Board, person: Person, signal: AbortSignal): AsyncGenerator<Update> {
  let [heard, echo, unsettled] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let waiting: string | undefined;
  let bell = new AbortController();
  const stops = WATCHED.map(([filter, length]) =>
    bus.streams.watch(filter, ({ subject }) => {
      heard.add(
        subject
          .split(".", length + 1)
          .slice(1)
          .join("."),
      );
      bell.abort();
    }),
  );
  try {
    await bus.flush();
    for (let known = 0; !signal.aborted;) {
      // The live copy can overtake the stored one, so a topic is named at once, a moment later, and when all is quiet.
      const topics = new Set([...heard, ...echo]);
      const quiet = topics.size === 0;
      const named = [...(quiet ? unsettled : topics)];
      [heard, echo, unsettled] = [new Set(), heard, new Set(quiet ? [] : [...unsettled, ...topics])];
      bell = new AbortController();

      const concernsInbox = quiet || waiting === undefined || named.some((topic) => /^view\.(inbox|request)\./.test(topic));
      const [{ rows, version }, inbox] = await Promise.all([board.since(known), concernsInbox ? bus.views.list(VIEWS.inbox) : undefined]);
      const before = waiting;
      [known, waiting] = [version, inbox?.map(({ id }) => id).join() ?? waiting];
      yield {
        missions: rows,
        inbox: waiting === before ? undefined : inbox?.sort((a, b) => a.openedAt - b.openedAt),
        projects: Object.entries(config().projects).map(([name, { source, description }]) => ({ name, source, description })),
        mayDecide: isCouncil(config(), person),
        topics: named,
      };
      await (quiet ? delay(QUIET_MS, undefined, { signal: bell.signal, ref: false }).catch(() => undefined) : delay(PACE_MS));
    }
  } finally {
    for (const stop of stops) stop();
  }
}
