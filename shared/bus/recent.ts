import type { Message } from "./message.ts";

const MAX_MESSAGES = 4000;
const MAX_BYTES = 8_000_000;

/**
 * The latest unbroken run of a stream's messages that a consumer was given. Within that run a reader need not ask the
 * server. With several instances sharing the consumer the runs are short, and readers ask as usual.
 */
export class Recent {
  private messages: Message[] = [];
  private bytes = 0;

  get newest(): number {
    return this.messages.at(-1)?.seq ?? 0;
  }

  add(message: Message): void {
    if (message.seq <= this.newest) return;
    if (message.seq !== this.newest + 1) this.keep([]);
    // The data may be a view of a much larger network buffer.
    this.messages.push({ ...message, data: new Uint8Array(message.data) });
    this.bytes += message.data.length;
    if (this.messages.length > MAX_MESSAGES || this.bytes > MAX_BYTES) this.keep(this.messages.slice(Math.ceil(this.messages.length / 2)));
  }

  /** Whether the run has the message that follows a seq. */
  follows(seq: number): boolean {
    return seq < this.newest && seq + 1 >= this.messages[0]!.seq;
  }

  /** The run's messages in a range whose subjects start like this. The run must follow `after`. */
  between(prefix: string, after: number, until: number): Message[] {
    const first = this.messages[0]!.seq;
    return this.messages.slice(after + 1 - first, until + 1 - first).filter(({ subject }) => subject.startsWith(prefix));
  }

  private keep(messages: Message[]): void {
    this.messages = messages;
    this.bytes = messages.reduce((sum, { data }) => sum + data.length, 0);
  }
}
