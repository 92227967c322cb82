import {
  LogLevel,
  type Logger as SlackLogger,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
} from "@slack/web-api";
import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import type { Runtime } from "../../shared/runtime/service.ts";

export interface Credentials {
  botToken: string;
  appToken?: string;
  signingSecret?: string;
}

export const CALL_TIMEOUT_MS = 8000;

/** Slack's own faults, after which the call may have taken effect. */
const FAULTS = ["internal_error", "fatal_error", "service_unavailable", "request_timeout"];
/** These end when the token is mended, so the work is kept. */
const TOKEN_ERRORS = ["invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "ratelimited"];
const NO_CONNECTION = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"];

/** Slack's error code, when it said no and would say so again. */
export function refusalOf(error: unknown): string | undefined {
  if (!(error instanceof WebAPIPlatformError)) return undefined;
  const code = error.data.error;
  return /^\w+$/.test(code) && !FAULTS.includes(code) && !TOKEN_ERRORS.includes(code) ? code : undefined;
}

export const retryAfterMs = (error: unknown): number | undefined =>
  error instanceof WebAPIRateLimitedError ? Math.ceil(error.retryAfter * 1000) : undefined;

const neverConnected = (error: unknown): boolean =>
  error instanceof WebAPIRequestError && NO_CONNECTION.includes((error.original.cause as { code?: string } | undefined)?.code ?? "");

export const mayHaveHappened = (error: unknown): boolean =>
  !neverConnected(error) &&
  retryAfterMs(error) === undefined &&
  refusalOf(error) === undefined &&
  !(error instanceof WebAPIPlatformError && TOKEN_ERRORS.includes(error.data.error));

/** For `catch`: turns a refusal into a value, and lets anything that is worth retrying through. */
export const ifRefused =
  <T>(value: T) =>
  (error: unknown): T => {
    if (refusalOf(error) === undefined) throw error;
    return value;
  };

/** Repeats a call for as long as it is rate limited. */
export async function patiently<T>(call: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      const wait = retryAfterMs(error);
      if (wait === undefined) throw error;
      await delay(wait);
    }
  }
}

/** Every page of a listing, or those up to the one that `enough` accepts. */
export async function allPages<Page extends { response_metadata?: { next_cursor?: string } }>(
  fetchPage: (cursor?: string) => Promise<Page>,
  enough: (page: Page) => boolean = () => false,
): Promise<Page[]> {
  const pages: Page[] = [];
  let cursor: string | undefined;
  do {
    const page = await fetchPage(cursor);
    pages.push(page);
    cursor = enough(page) ? undefined : page.response_metadata?.next_cursor;
  } while (cursor);
  return pages;
}

/** The SDK's debug lines hold whole payloads, so they are left out. */
export const slackLogger = (log: Logger): SlackLogger => ({
  debug: () => {},
  info: (...words: unknown[]) => log.debug({ detail: words.join(" ") }, "slack sdk"),
  warn: (...words: unknown[]) => log.warn({ detail: words.join(" ") }, "slack sdk"),
  error: (...words: unknown[]) => log.error({ detail: words.join(" ") }, "slack sdk"),
  getLevel: () => LogLevel.INFO,
  setLevel: () => {},
  setName: () => {},
});

/**
 * A client that never repeats a call by itself, since a post has no idempotency key. After a 429 it refuses that method
 * until Retry-After has passed, and only that method: for posts, only in that channel.
 */
export function slackClient({ config, log, secrets }: Pick<Runtime, "config" | "log" | "secrets">, token: string): WebClient {
  const limitedUntil = new Map<string, number>();
  class Client extends WebClient {
    override async apiCall(method: string, options: Record<string, unknown> = {}): ReturnType<WebClient["apiCall"]> {
      const limit = method === "chat.postMessage" ? `${method} ${String(options.channel)}` : method;
      const left = (limitedUntil.get(limit) ?? 0) - Date.now();
      if (left > 0) throw new WebAPIRateLimitedError(left / 1000);
      try {
        return await super.apiCall(method, secrets.redactAll(options));
      } catch (error) {
        const wait = retryAfterMs(error);
        if (wait !== undefined) limitedUntil.set(limit, Date.now() + wait);
        throw error;
      }
    }
  }
  return new Client(token, {
    slackApiUrl: config().slack.apiUrl,
    retryConfig: { retries: 0 },
    timeout: CALL_TIMEOUT_MS,
    rejectRateLimitedCalls: true,
    logger: slackLogger(log),
  });
}
