import type { Refusal } from "../../../../../shared/protocol/refusal.ts";
import { useSession } from "./session.ts";

/** The gateway said no, so asking again will not help. */
export class RefusedError extends Error {}

/** A path with each value encoded as one segment. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

async function open(route: string, init: RequestInit): Promise<Response> {
  const { session } = useSession.getState();
  const response = await fetch(route, { ...init, cache: "no-store", headers: { "fleet-session": session ?? "" } }).catch(
    (cause: unknown) => {
      throw new Error("Fleet does not answer. See `fleet ps`, then try again.", { cause });
    },
  );
  if (response.ok) return response;
  const ended = response.status === 401 && route.startsWith("/api/");
  if (ended && useSession.getState().session === session) useSession.setState({ session: null });
  const { message } = (await response.json()) as Refusal;
  throw response.status < 500 ? new RefusedError(message) : new Error(message);
}

export const get = async <T>(route: string, signal?: AbortSignal): Promise<T> => (await open(route, { signal })).json() as Promise<T>;

export const send = async <T>(route: string, body: object = {}, method = "POST"): Promise<T> =>
  (await open(route, { method, body: JSON.stringify(body) })).json() as Promise<T>;

/** A stream of one JSON value a line, in the batches in which it arrives. */
export async function* batches<T extends object>(route: string, signal: AbortSignal): AsyncGenerator<T[]> {
  const reader = (await open(route, { signal })).body!.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop()!;
    const items = lines.map((line) => JSON.parse(line) as T | Refusal);
    const last = items.at(-1);
    if (last && "refused" in last) throw new Error(last.message);
    yield items as T[];
  }
}
