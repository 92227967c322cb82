import type { ContentBlock, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { LIMITS } from "../protocol/limits.ts";
import type { TranscriptLine } from "../protocol/turn.ts";

type Kind = TranscriptLine["kind"];
type Call = ToolCallUpdate & { written?: boolean; printed?: string };

/** Where Codex streams a command's output. */
const TerminalMeta = z.object({ terminal_output_delta: z.object({ data: z.string() }) });

/** Text past this size is cut in the middle while it still streams, far from the parts that are kept. */
const HELD = 20 * LIMITS.message;

/** Keeps the start and the end. Redact first, or a secret could be cut in two. */
export const shorten = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length / 4)}\n[… cut …]\n${text.slice(-(length * 3) / 4 + 20)}`;

const hold = (text: string): string => (text.length > HELD ? shorten(text, HELD / 2) : text);

const textIn = (block: ContentBlock): string => (block.type === "text" ? block.text : `[${block.type}]`);

function resultOf({ content, printed, rawOutput, status }: Call): string {
  const parts = (content ?? []).flatMap((part) =>
    part.type === "content" ? textIn(part.content) : part.type === "diff" ? `Changed ${part.path}` : [],
  );
  const text = parts.join("\n") || printed || (typeof rawOutput === "string" ? rawOutput : rawOutput ? JSON.stringify(rawOutput) : "");
  return status === "failed" ? `Failed. ${text}` : text || "Done.";
}

/** Turns one turn's stream of updates into transcript lines. Chunks are joined first, so that a secret is seen whole. */
export class Recorder {
  /** The last thing that the agent said. */
  closingWords = "";
  private speech?: { kind: Kind; text: string };
  private readonly calls = new Map<string, Call>();

  constructor(
    private readonly redact: (text: string) => string,
    private readonly append: (line: TranscriptLine) => void,
  ) {}

  get toolRunning(): boolean {
    return this.calls.size > 0;
  }

  /** A call with everything that earlier updates said of it. */
  known(call: ToolCallUpdate): Call {
    return {
      ...this.calls.get(call.toolCallId),
      ...Object.fromEntries(Object.entries(call).filter(([, value]) => value != null)),
    } as Call;
  }

  take(update: SessionUpdate): void {
    if (update.sessionUpdate === "agent_message_chunk") this.hear("message", textIn(update.content));
    else if (update.sessionUpdate === "agent_thought_chunk") this.hear("thought", textIn(update.content));
    else if (update.sessionUpdate === "tool_call") this.follow(update);
    else if (update.sessionUpdate === "tool_call_update" && this.calls.has(update.toolCallId)) this.follow(update);
  }

  write(kind: Kind, text: string): string {
    const kept = shorten(this.redact(text), kind === "tool" || kind === "result" ? LIMITS.output : LIMITS.message);
    this.append({ at: Date.now(), kind, text: kept });
    return kept;
  }

  end(text: string): void {
    this.flush();
    for (const call of this.calls.values()) this.announce(call);
    this.write("end", text);
  }

  private hear(kind: Kind, text: string): void {
    if (this.speech?.kind !== kind) this.flush();
    this.speech = { kind, text: hold((this.speech?.text ?? "") + text) };
  }

  private flush(): void {
    if (this.speech?.text.trim()) {
      const kept = this.write(this.speech.kind, this.speech.text);
      if (this.speech.kind === "message") this.closingWords = kept.trim();
    }
    this.speech = undefined;
  }

  private follow(update: ToolCallUpdate): void {
    if (!this.calls.has(update.toolCallId)) this.flush();
    const call = this.known(update);
    const over = call.status === "completed" || call.status === "failed";
    const printed = TerminalMeta.safeParse(update._meta).data?.terminal_output_delta.data;
    if (printed) call.printed = hold((call.printed ?? "") + printed);
    this.calls.set(call.toolCallId, call);
    // Some agents open a call before its input has streamed in.
    if (over || call.status === "in_progress" || Object.keys(call.rawInput ?? {}).some((key) => key !== "cwd")) this.announce(call);
    if (!over) return;
    this.calls.delete(call.toolCallId);
    this.write("result", resultOf(call));
  }

  private announce(call: Call): void {
    if (call.written) return;
    call.written = true;
    // Redacted before it is quoted too, because quoting changes a secret that has a quote or a line break in it.
    const input = JSON.stringify(call.rawInput ?? {}, (_name, value: unknown) => (typeof value === "string" ? this.redact(value) : value));
    this.write("tool", `${call.title ?? "Tool"}${input === "{}" ? "" : `\n${input}`}`);
  }
}
