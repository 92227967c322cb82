import { QueryClient, useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { MissionDetail } from "../../shapes.ts";
import { batches, get, path, RefusedError } from "./http.ts";

const PAINT_MS = 500;

export const queries = new QueryClient({
  defaultOptions: {
    // The gateway is on loopback, so it is there when the browser thinks itself offline.
    queries: { networkMode: "always", refetchOnWindowFocus: false, retry: (count, error) => count < 2 && !(error instanceof RefusedError) },
    mutations: { networkMode: "always" },
  },
});

/** Reads again whatever is on the screen and follows one of these topics; without topics, everything. */
export function refresh(topics?: string[]): void {
  for (const query of queries.getQueryCache().findAll({ type: "active" })) {
    const followed = query.meta?.topics as string[];
    if (topics && !topics.some((topic) => followed.some((start) => `${topic}.`.startsWith(`${start}.`)))) continue;
    // A read that is under way may have missed the news, and cancelling it could starve a slow one.
    const again = (): Promise<void> => queries.invalidateQueries({ queryKey: query.queryKey, exact: true }, { cancelRefetch: false });
    void Promise.resolve(query.promise).then(again, again);
  }
}

/** A JSON route, read again when the feed names one of `topics` or something below it. */
export const useLive = <T>(route: string, topics: string[], refetchInterval?: number): UseQueryResult<T> =>
  useQuery({ queryKey: [route], queryFn: ({ signal }) => get<T>(route, signal), meta: { topics }, refetchInterval });

/** A list that only grows. It shows as it loads, and each later read asks only for what is new. */
export function useTail<T extends { seq: number }>(route: string, topic: string): UseQueryResult<T[]> {
  return useQuery({
    queryKey: [route],
    meta: { topics: [topic] },
    structuralSharing: false,
    async queryFn({ signal, queryKey }) {
      const known = queries.getQueryData<T[]>(queryKey) ?? [];
      const news: T[] = [];
      let paintedAt = 0;
      for await (const batch of batches<T>(`${route}after=${known.at(-1)?.seq ?? 0}`, signal)) {
        for (const item of batch) news.push(item);
        if (news.length === 0 || Date.now() - paintedAt < PAINT_MS) continue;
        paintedAt = Date.now();
        queries.setQueryData(queryKey, known.concat(news));
      }
      return news.length > 0 ? known.concat(news) : known;
    },
  });
}

export const useMission = (id: string): UseQueryResult<MissionDetail> =>
  useLive(path`/api/console/missions/${id}`, [`view.mission.${id}`, `view.sortie.${id}`, `view.budget.${id}`, "view.arbitration"]);
