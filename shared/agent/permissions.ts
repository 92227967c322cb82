import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { accepted } from "../bus/calls.ts";
import { LIMITS } from "../protocol/limits.ts";
import { headline } from "../protocol/names.ts";
import { isRefusal } from "../protocol/refusal.ts";
import type { Request } from "../protocol/request.ts";
import { VIEWS } from "../protocol/views.ts";
import { digest, randomId, requestId } from "../runtime/ids.ts";
import type { Runtime } from "../runtime/service.ts";
import type { ConversationSpec } from "./conversation.ts";
import type { Memory } from "./memory.ts";
import { commandOf } from "./permission-rules.ts";

/** A watcher misses what is published while the bus is away. */
const RECHECK_MS = 5000;

/** Puts one conversation's permission requests to the Council. */
export class Permissions {
  constructor(
    private readonly runtime: Pick<Runtime, "bus" | "log">,
    private readonly spec: ConversationSpec,
    private readonly memory: Memory,
  ) {}

  async ask(call: ToolCallUpdate, signal: AbortSignal): Promise<boolean> {
    const { mission, project, author } = this.spec;
    const { calls } = this.runtime.bus;
    const action = commandOf(call) ?? `${call.title ?? "A tool"}\n${JSON.stringify(call.rawInput ?? {}, null, 2)}`;
    // Without a project there is no Council to ask, and nobody can approve what is too long to show.
    if (project === undefined || action.length > LIMITS.plan) return false;
    const id = requestId(randomId());
    const revision = digest(action, 16);
    this.memory.update({ requests: [...this.memory.now.requests, id] });
    const raised = await calls.call("council", "raise", {
      id,
      kind: "permission",
      mission,
      project,
      revision,
      title: `${author.name} asks to run: ${headline(action)}`,
      effect: "Approving runs this once, with no sandbox, under the account that runs Fleet.",
      body: action.replace(/^/gm, "    "),
      by: author,
    });
    accepted(raised);
    const state = await this.decision(id, signal);
    if (state === undefined) {
      await this.lapse(id);
      return false;
    }
    const granted =
      state === "approved" && !isRefusal(await calls.call("council", "use", { id, project, revision, purpose: call.toolCallId }));
    this.settle(id);
    return granted;
  }

  /** Withdraws the requests of a process that is gone. */
  lapseAll(): void {
    for (const id of this.memory.now.requests)
      this.lapse(id).catch((err: unknown) => this.runtime.log.warn({ err, id }, "could not lapse a request"));
  }

  private async lapse(id: string): Promise<void> {
    await this.runtime.bus.calls.call("council", "lapse", { id, reason: "The agent's turn ended." });
    this.settle(id);
  }

  private settle(id: string): void {
    this.memory.update({ requests: this.memory.now.requests.filter((each) => each !== id) });
  }

  private decision(id: string, signal: AbortSignal): Promise<Request["state"] | undefined> {
    const { bus, log } = this.runtime;
    return new Promise((resolve) => {
      const finish = (state?: Request["state"]): void => {
        stop();
        clearInterval(timer);
        resolve(state);
      };
      const see = (request: Request | null): void => void (request && request.state !== "open" && finish(request.state));
      const look = (): void =>
        void bus.views.get(VIEWS.request, id).then(see, (err: unknown) => log.warn({ err, id }, "could not read a request"));
      const stop = bus.views.watch(VIEWS.request, id, see);
      const timer = setInterval(look, RECHECK_MS);
      signal.addEventListener("abort", () => finish());
      if (signal.aborted) finish();
      else look();
    });
  }
}
