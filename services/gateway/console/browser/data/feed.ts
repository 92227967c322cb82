import { useEffect } from "react";
import { create } from "zustand";
import type { InboxItem } from "../../../../../shared/protocol/request.ts";
import type { MissionRow, Update } from "../../shapes.ts";
import { batches, get } from "./http.ts";
import { refresh } from "./queries.ts";

const RETRY_MS = 1000;
const BACKGROUND_MS = 30_000;

interface Feed extends Pick<Update, "projects" | "mayDecide"> {
  inbox: InboxItem[];
  link: "connecting" | "live" | "lost";
  loaded: boolean;
  missions: Map<string, MissionRow>;
}

export const useFeed = create<Feed>(() => ({
  link: "connecting",
  loaded: false,
  missions: new Map(),
  inbox: [],
  projects: [],
  mayDecide: true,
}));

function take({ missions: rows, topics, ...rest }: Update, first: boolean): void {
  const known = first ? [] : useFeed.getState().missions;
  const changed = (first || rows.length > 0) && { missions: new Map([...known, ...rows.map((row) => [row.id, row] as const)]) };
  useFeed.setState({ ...rest, ...changed, link: "live", loaded: true });
  refresh(first ? undefined : topics);
}

async function follow(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    let count = 0;
    try {
      for await (const batch of batches<Update>("/api/console/feed", signal)) for (const update of batch) take(update, count++ === 0);
    } catch {
      // Whatever the cause, the banner says that the page is not live, and the next attempt follows.
    }
    if (signal.aborted) return;
    useFeed.setState({ link: "lost" });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Keeps the count in the tab's title true. */
function glance(signal: AbortSignal): void {
  const look = (): void =>
    void get<InboxItem[]>("/api/inbox", signal).then(
      (inbox) => useFeed.setState({ inbox }),
      () => undefined,
    );
  const timer = setInterval(look, BACKGROUND_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Follows the fleet while the tab is in view. A hidden tab gives its connection back, as all tabs share six. */
export function useFollowing(): void {
  useEffect(() => {
    let current: AbortController | undefined;
    const begin = (): void => {
      current?.abort();
      current = new AbortController();
      if (document.hidden) glance(current.signal);
      else void follow(current.signal);
    };
    begin();
    document.addEventListener("visibilitychange", begin);
    return () => {
      document.removeEventListener("visibilitychange", begin);
      current?.abort();
    };
  }, []);
}
