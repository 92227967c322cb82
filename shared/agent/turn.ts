import type { PromptResponse, RequestPermissionRequest, SessionUpdate } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import type { Activity, Failure, TurnOutcome } from "../protocol/turn.ts";
import type { Runtime } from "../runtime/service.ts";
import type { ConversationSpec, TurnRequest } from "./conversation.ts";
import { idsOf } from "./log-fields.ts";
import { hung } from "./failures.ts";
import { needsNoPermission } from "./permission-rules.ts";
import type { Permissions } from "./permissions.ts";
import { Recorder, shorten } from "./recorder.ts";

const FAILURE_LENGTH = 3000;

/** Where Gemini reports its tokens. */
const QuotaMeta = z.object({ quota: z.object({ token_count: z.object({ input_tokens: z.number(), output_tokens: z.number() }) }) });

/** One turn as it runs: its transcript, what it shows of itself, and the watch for silence. */
export class Turn {
  readonly recorder: Recorder;
  prompted = false;
  private readonly controller = new AbortController();
  readonly signal = this.controller.signal;
  private interrupted = false;
  private activity?: Activity;
  private asking = 0;
  private calling = 0;
  private tokens = 0;
  private contexts = 0;
  private watchdog?: NodeJS.Timeout;
  private written: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly runtime: Runtime,
    private readonly spec: ConversationSpec,
    /** None for a start ahead of the first prompt. */
    readonly request: TurnRequest | undefined,
    private readonly redact: (text: string) => string,
  ) {
    this.recorder = new Recorder(redact, (line) => {
      const stored = runtime.bus.transcripts.append(spec.mission, spec.transcript, line);
      this.written = Promise.all([
        this.written,
        stored.catch((err: unknown) => runtime.log.warn({ err, ...idsOf(spec) }, "a transcript line was lost")),
      ]);
    });
  }

  show(activity: Activity): void {
    if (activity !== this.activity && !this.signal.aborted) this.request?.onActivity?.((this.activity = activity));
  }

  interrupt(): void {
    this.interrupted = true;
    this.controller.abort();
  }

  /** Gives up waiting as soon as the turn is interrupted or hung. */
  until<T>(work: Promise<T> | T): Promise<T> {
    return new Promise((resolve, reject) => {
      const stop = (): void => reject(this.signal.reason as Error);
      if (this.signal.aborted) stop();
      this.signal.addEventListener("abort", stop);
      void Promise.resolve(work)
        .then(resolve, reject)
        .finally(() => this.signal.removeEventListener("abort", stop));
    });
  }

  watch(agent: string): void {
    const seconds = this.runtime.config().hungSeconds;
    this.watchdog ??= setTimeout(
      () => {
        if (this.recorder.toolRunning || this.asking + this.calling > 0) this.alive();
        else this.controller.abort(hung(agent, seconds));
      },
      Math.min(seconds * 1000, 2 ** 31 - 1),
    );
  }

  alive(): void {
    this.watchdog?.refresh();
  }

  update(update: SessionUpdate): void {
    if (!this.prompted || this.signal.aborted) return;
    // The size of the context is the least that the turn has used, for an agent that reports nothing better.
    if (update.sessionUpdate === "usage_update") {
      this.tokens = update.used;
      this.contexts += update.used;
    }
    this.recorder.take(update);
  }

  async calls<T>(tool: Promise<T>): Promise<T> {
    this.calling++;
    return tool.finally(() => {
      this.calling--;
      this.alive();
    });
  }

  async permit({ toolCall }: RequestPermissionRequest, permissions: Permissions): Promise<boolean> {
    const call = this.recorder.known(toolCall);
    if (needsNoPermission(call, this.spec.workplace, this.runtime.config().allowCommands)) return true;
    this.asking++;
    this.show("waiting");
    try {
      return await permissions.ask(call, this.signal);
    } catch (err) {
      this.runtime.log.warn({ err, ...idsOf(this.spec) }, "could not ask the Council for permission");
      return false;
    } finally {
      if (--this.asking === 0) this.show("busy");
      this.alive();
    }
  }

  answered({ usage, _meta }: PromptResponse, countsLastRequest = false): void {
    const count = QuotaMeta.safeParse(_meta).data?.quota.token_count;
    this.tokens = usage?.totalTokens ?? (count ? count.input_tokens + count.output_tokens : this.tokens);
    if (countsLastRequest) this.tokens = Math.max(this.tokens, this.contexts);
  }

  async end(usd: number, cause?: Failure): Promise<TurnOutcome> {
    clearTimeout(this.watchdog);
    this.watchdog = undefined;
    this.controller.abort();
    const interrupted = this.interrupted && cause !== undefined;
    const failure = cause && !interrupted ? { ...cause, message: shorten(this.redact(cause.message), FAILURE_LENGTH) } : undefined;
    if (this.prompted || (failure && this.request))
      this.recorder.end(failure?.message ?? (interrupted ? "Interrupted." : "The turn ended."));
    await this.written;
    return {
      text: this.recorder.closingWords,
      usage: { turns: this.prompted ? 1 : 0, tokens: this.tokens, usd },
      ...(failure && { failure }),
      ...(interrupted && { interrupted }),
    };
  }
}
