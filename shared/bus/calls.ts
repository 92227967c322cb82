import { ErrorCode, type NatsConnection, NatsError, RequestStrategy, type Service, type ServiceMsg } from "nats";
import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import { type Call, type CallInput, type CallOutput, CALLS, type Calls } from "../protocol/calls.ts";
import { causeOf, explain, isRefusal, refuse, type Refusal } from "../protocol/refusal.ts";
import { FORMAT, type ServiceName, subjects } from "../protocol/subjects.ts";
import type { Secrets } from "../runtime/secrets.ts";
import { hasCode, type Link } from "./link.ts";
import { parseJson } from "./streams.ts";

export type Handlers<S extends ServiceName> = {
  [M in keyof Calls[S]]: (input: CallInput<S, M>, caller: ServiceName) => Promise<CallOutput<S, M> | Refusal>;
};

export interface CallOptions {
  /** One instance of the service, rather than whichever is free. */
  instance?: string;
  /** How long to wait for the answer, including for a service that is restarting. */
  timeoutMs?: number;
  /** Fail at once when nobody is there. */
  impatient?: boolean;
}

/** The service did not answer, so the call may or may not have taken effect. */
export class UnreachableError extends Error {}

type Reply = { result: unknown } | { fault: string };

const callOf = (service: ServiceName, method: string): Call => (CALLS[service] as Record<string, Call>)[method]!;

/** Typed requests between services, served through the NATS services API. */
export class Switchboard {
  private service?: Service;

  constructor(
    private readonly connection: NatsConnection,
    private readonly link: Link,
    private readonly self: ServiceName,
    private readonly log: Logger,
    private readonly secrets: Secrets,
  ) {}

  async call<S extends ServiceName, M extends keyof Calls[S] & string>(
    service: S,
    method: M,
    input: CallInput<S, M>,
    { instance = "any", timeoutMs = 15_000, impatient = false }: CallOptions = {},
  ): Promise<CallOutput<S, M> | Refusal> {
    const deadline = Date.now() + timeoutMs;
    const body = JSON.stringify(this.secrets.redactAll(input));
    if (Buffer.byteLength(body) > this.connection.info!.max_payload) return refuse("too-large", "This is too large to send. Shorten it.");
    for (;;) {
      try {
        const subject = subjects.call(service, instance, method, this.self);
        const answer = await this.link.send(
          () => this.connection.request(subject, body, { timeout: Math.max(deadline - Date.now(), 1) }),
          deadline,
        );
        const reply = answer.json<Reply>();
        if ("fault" in reply) throw new Error(reply.fault);
        return isRefusal(reply.result) ? reply.result : (callOf(service, method).output.parse(reply.result) as CallOutput<S, M>);
      } catch (error) {
        if (!(error instanceof NatsError)) throw error;
        if (impatient || !hasCode(error, ErrorCode.NoResponders) || Date.now() + 100 > deadline) {
          throw new UnreachableError(`The ${service} service does not answer. See \`fleet ps\` and its log.`, { cause: error });
        }
        await delay(100);
      }
    }
  }

  async serve<S extends ServiceName>(self: S, instance: string, handlers: Handlers<S>): Promise<void> {
    const service = await this.connection.services.add({
      name: self,
      version: `${FORMAT}.0.0`,
      description: `Fleet ${self}`,
      metadata: { instance },
    });
    this.service = service;
    for (const [method, handler] of Object.entries<(input: unknown, caller: ServiceName) => Promise<unknown>>(handlers as never)) {
      const { callers, input } = callOf(self, method);
      const answer = async (json: unknown, caller: string): Promise<unknown> => {
        if (!callers.includes(caller as ServiceName)) return refuse("not-allowed", `The ${caller} service may not call ${self}.${method}.`);
        const parsed = input.safeParse(json);
        return parsed.success ? handler(parsed.data, caller as ServiceName) : refuse("invalid-input", explain(parsed.error));
      };
      const wrap = (json: unknown, caller: string): Promise<Reply> =>
        answer(json, caller).then(
          (result) => ({ result }),
          (err: unknown) => {
            const { mission, project } = json as { mission?: string; project?: string };
            this.log.error({ err, method, mission, project }, "a call failed");
            return { fault: this.secrets.redact(causeOf(err)) };
          },
        );
      this.endpoint(method, subjects.call(self, "any", method, "*"), wrap);
      this.endpoint(`${method}-here`, subjects.call(self, instance, method, "*"), wrap);
    }
  }

  /** Answers JSON requests on a subject whose last token is the caller. Call `serve` first. */
  endpoint(name: string, subject: string, answer: (json: unknown, caller: string) => Promise<object>): void {
    const respond = async (message: ServiceMsg): Promise<void> => {
      // The asker chooses the reply subject, and must not be able to make a service write anywhere else.
      // A request from the guests' account arrives with the server's own `_R_` prefix.
      if (!/^(_INBOX|_R_)\./.test(message.reply ?? "")) return;
      const body = JSON.stringify(await answer(parseJson(message.data), message.subject.split(".").at(-1)!));
      const fits = Buffer.byteLength(body) <= this.connection.info!.max_payload;
      message.respond(fits ? body : JSON.stringify({ fault: "The answer is too large to send." }));
    };
    this.service!.addEndpoint(name, {
      subject,
      handler: (error, message) =>
        void (error || respond(message).catch((err: unknown) => this.log.warn({ err, name }, "could not reply"))),
    });
  }

  /** The instances of a service that answer within a moment. */
  async instances(service: ServiceName): Promise<string[]> {
    const found: string[] = [];
    try {
      for await (const { metadata } of await this.connection.services
        .client({ strategy: RequestStrategy.Timer, maxWait: 100 })
        .ping(service))
        found.push(metadata?.instance ?? "");
    } catch (error) {
      if (!hasCode(error, ErrorCode.NoResponders)) throw error;
    }
    return found;
  }
}

/** For a call whose refusal would be a fault. */
export function accepted<T>(result: T | Refusal): T {
  if (isRefusal(result)) throw new Error(result.message);
  return result;
}
