import { EventEmitter, on } from "node:events";
import { type ViewKind, VIEWS } from "../../../shared/protocol/views.ts";
import type { Api, Gateway } from "../gateway.ts";
import { lines } from "../http.ts";

/** A reader this far behind is cut off, and reads afresh when it comes back. */
const BACKLOG = 10_000;

/** A live feed of `{view, state}` for the whole fleet. It opens with `{view: "ready"}`, after which a reader loads what it shows. */
export function changeRoutes(api: Api, { bus }: Gateway): void {
  async function* changes(signal: AbortSignal): AsyncGenerator<object> {
    const feed = new EventEmitter();
    const queue = on(feed, "change", { signal }) as AsyncIterable<[object]>;
    let waiting = 0;
    const stops = Object.values<ViewKind<unknown>>(VIEWS).map((kind) =>
      bus.views.watch(kind, ">", (state) => void (++waiting <= BACKLOG && feed.emit("change", { view: kind.name, state }))),
    );
    try {
      await bus.flush();
      yield { view: "ready" };
      for await (const [change] of queue) {
        if (waiting-- > BACKLOG) return;
        yield change;
      }
    } finally {
      for (const stop of stops) stop();
    }
  }

  api.get("/changes", (c) => lines(c, changes));
}
