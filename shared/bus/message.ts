import { type JsMsg, NatsError } from "nats";

/** A stored message. */
export interface Message {
  subject: string;
  seq: number;
  at: number;
  data: Uint8Array;
}

export const fromJs = (message: JsMsg): Message => ({
  subject: message.subject,
  seq: message.seq,
  at: Math.floor(message.info.timestampNanos / 1e6),
  data: message.data,
});

export const apiCode = (error: unknown): number => (error instanceof NatsError ? (error.api_error?.err_code ?? 0) : 0);
