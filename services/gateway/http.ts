import type { Context } from "hono";
import { stream } from "hono/streaming";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { z } from "zod";
import { UnreachableError } from "../../shared/bus/calls.ts";
import { causeOf, explain, isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import { ConfigError } from "../../shared/runtime/config-file.ts";

const WRITE_LENGTH = 64 * 1024;

class RefusedError extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}

/** Ends the request with a refusal, if the result is one. */
export function must<T>(result: T | Refusal): T {
  if (isRefusal(result)) throw new RefusedError(result);
  return result;
}

/** The answer to whatever a route threw. */
export function answerTo(error: unknown): [Refusal, ContentfulStatusCode] {
  if (error instanceof RefusedError) {
    const { refused } = error.refusal;
    return [error.refusal, refused.startsWith("unknown-") ? 404 : refused.startsWith("invalid-") ? 400 : 409];
  }
  if (error instanceof ConfigError) return [refuse("invalid-config", error.message), 409];
  if (error instanceof Error && error.name === "NatsError") {
    return [refuse("bus-unreachable", `NATS does not answer (${error.message}). See \`fleet ps\` and logs/nats.log in the home.`), 503];
  }
  return error instanceof UnreachableError ? [refuse("unreachable", error.message), 503] : [refuse("fault", causeOf(error)), 500];
}

export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  return parsed.success ? parsed.data : must<T>(refuse("invalid-input", explain(parsed.error)));
}

export const bodyOf = async <Shape extends z.ZodRawShape>(c: Context, shape: Shape): Promise<z.infer<z.ZodObject<Shape>>> =>
  parse(z.object(shape), await c.req.json().catch(() => must(refuse("invalid-input", "The body is not JSON."))));

export const queryOf = <Shape extends z.ZodRawShape>(c: Context, shape: Shape): z.infer<z.ZodObject<Shape>> =>
  parse(z.object(shape), c.req.query());

export const Count = z.coerce.number().int().nonnegative();
export const Flag = z.stringbool().default(false);
export const FOLLOWING = { after: Count.default(0), follow: Flag };

/** Sends one JSON value a line until the items end or the reader leaves. A fault on the way is the last line, as a refusal. */
export function lines(c: Context, items: (signal: AbortSignal) => AsyncIterable<unknown>): Response {
  c.header("content-type", "application/x-ndjson");
  return stream(c, async (output) => {
    const left = new AbortController();
    output.onAbort(() => left.abort());
    // Lines that are ready together leave in one write, as a write costs more than a line.
    let held = "";
    let sending: Promise<void> | undefined;
    const flush = async (): Promise<void> => {
      const text = held;
      held = "";
      if (text) await output.write(text);
    };
    try {
      for await (const item of items(left.signal)) {
        if (output.aborted) return;
        const first = !held;
        held += `${JSON.stringify(item)}\n`;
        if (held.length > WRITE_LENGTH) await flush();
        else if (first) setImmediate(() => void (sending = flush()));
        await sending;
      }
    } catch (error) {
      held += `${JSON.stringify(answerTo(error)[0])}\n`;
    }
    await flush();
  });
}
