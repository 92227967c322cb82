import type { IncomingMessage } from "node:http";
import type { Context } from "./context.ts";
import { type Endpoint, findGateway } from "./endpoint.ts";

const PATIENCE_MS = 20_000;

export class RefusedError extends Error {
  constructor(
    readonly refused: string,
    message: string,
  ) {
    super(message);
  }
}

type Query = Record<string, string | number | boolean | undefined>;

/** A path of the gateway's API, with each value encoded as one segment. */
export const path = (parts: TemplateStringsArray, ...values: string[]): string => String.raw(parts, ...values.map(encodeURIComponent));

const withQuery = (route: string, query: Query): string =>
  `${route}?${Object.entries(query)
    .flatMap(([key, value]) => (value === undefined || value === false ? [] : [`${key}=${encodeURIComponent(value)}`]))
    .join("&")}`;

const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 50));
const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
const wasCutOff = (error: unknown): boolean => codeOf(error) === "ECONNRESET" || codeOf(error) === "EPIPE";

/** NATS is away for a moment when it restarts, and when it takes up a new login. */
const busWasAway = (error: unknown): boolean => error instanceof RefusedError && error.refused === "bus-unreachable";

const textOf = (response: IncomingMessage): Promise<string> =>
  new Promise((resolve, reject) => {
    let text = "";
    response.setEncoding("utf8").on("data", (chunk: string) => (text += chunk));
    response.on("end", () => resolve(text)).on("error", reject);
  });

/** The gateway's API. It waits for a gateway that is restarting. It uses `node:http`, as loading `fetch` doubles a command's time. */
export class Client {
  private warned?: string;

  constructor(
    private readonly context: Context,
    private readonly surface: "cli" | "mcp" = "cli",
  ) {}

  async get<T>(route: string, query: Query = {}): Promise<T> {
    return JSON.parse(await textOf(await this.open("GET", withQuery(route, query)))) as T;
  }

  /** A body with an `id` is acted on once, so it is sent again if the answer is lost. */
  async send<T>(method: "POST" | "DELETE", route: string, body: object = {}): Promise<T> {
    return JSON.parse(await textOf(await this.open(method, route, body))) as T;
  }

  /** A list that comes one item a line. One with seqs goes on from where it was when the gateway restarts. */
  async *lines<T extends object>(route: string, query: Query = {}, signal?: AbortSignal): AsyncGenerator<T> {
    const { createInterface } = await import("node:readline");
    const deadline = Date.now() + PATIENCE_MS;
    let { after } = query;
    for (; ; await pause()) {
      let response: IncomingMessage | undefined;
      try {
        response = await this.open("GET", withQuery(route, { ...query, after }), undefined, signal);
        for await (const line of createInterface({ input: response })) {
          const item = JSON.parse(line) as { seq?: number; refused?: string; message: string };
          if (item.refused) throw new RefusedError(item.refused, item.message);
          after = item.seq;
          yield item as T;
        }
        if (response.complete) return;
      } catch (error) {
        if (signal?.aborted) return;
        if (!wasCutOff(error) && !(busWasAway(error) && (query.follow || Date.now() < deadline))) throw error;
      } finally {
        response?.destroy();
      }
    }
  }

  private async open(method: string, route: string, body?: object, signal?: AbortSignal): Promise<IncomingMessage> {
    const deadline = Date.now() + PATIENCE_MS;
    for (; ; await pause()) {
      const gateway = findGateway(this.context);
      if ("refused" in gateway) throw new RefusedError(gateway.refused, gateway.message);
      try {
        if (gateway.endpoint) return await this.accept(await this.exchange(gateway.endpoint, method, route, body, signal));
      } catch (error) {
        const repeatable = !body || "id" in body;
        if (busWasAway(error) && repeatable && Date.now() < deadline) continue;
        if (codeOf(error) !== "ECONNREFUSED" && !wasCutOff(error)) throw error;
        if (wasCutOff(error) && !repeatable) {
          throw new Error("The gateway stopped before it answered. Check whether this took effect, then try again.", { cause: error });
        }
      }
      if (Date.now() > deadline) throw new Error(gateway.silence);
    }
  }

  private exchange(
    { token, request }: Endpoint,
    method: string,
    route: string,
    body?: object,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const payload = body && JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      "fleet-surface": this.surface,
      ...(payload && { "content-type": "application/json", "content-length": Buffer.byteLength(payload) }),
    };
    return new Promise((resolve, reject) => {
      request({ method, path: `/api${route}`, headers, signal }, resolve)
        .on("error", reject)
        .end(payload);
    });
  }

  private async accept(response: IncomingMessage): Promise<IncomingMessage> {
    const warning = response.headers["fleet-warning"] as string | undefined;
    if (warning && warning !== this.warned) this.context.out.warn(decodeURIComponent(warning));
    this.warned = warning;
    if (response.statusCode === 200) return response;
    if (!response.headers["content-type"]?.includes("json")) {
      throw new Error(`Something other than Fleet's gateway answered, with HTTP ${response.resume().statusCode}. Check FLEET_URL.`);
    }
    const { refused, message } = JSON.parse(await textOf(response)) as { refused: string; message: string };
    throw new RefusedError(refused, message);
  }
}

/** The route of the one channel that is named. */
export function channelRoute({ mission, project, arbitration }: { mission?: string; project?: string; arbitration?: string }): string {
  const [named, ...others] = Object.entries({ mission, address: project, arbitration }).filter(([, id]) => id !== undefined);
  if (!named || others.length > 0) throw new RefusedError("invalid-input", "Name one channel: a mission, a project or an arbitration.");
  return path`/channels/${named[0]}/${named[1]!}`;
}
