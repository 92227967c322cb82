import { ErrorCode, Events, type NatsConnection, NatsError } from "nats";
import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";

const PATIENCE_MS = 10_000;

export const hasCode = (error: unknown, code: ErrorCode): boolean => error instanceof NatsError && error.code === (code as string);

/** The client drops what is sent while it is disconnected, and lets a request that was under way run into its timeout. */
export class Link {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly underWay = new Set<() => void>();
  private up = true;

  constructor(connection: NatsConnection) {
    void (async () => {
      for await (const { type } of connection.status()) {
        if (type !== Events.Disconnect && type !== Events.Reconnect) continue;
        this.up = type === Events.Reconnect;
        if (this.up) this.changes.emit("up");
        else for (const cut of this.underWay) cut();
      }
    })();
  }

  /** Sends a request that is safe to repeat once the connection is up, and again if it breaks before the answer. */
  async send<T>(request: () => Promise<T>, deadline = Date.now() + PATIENCE_MS): Promise<T> {
    for (;;) {
      if (!this.up) {
        await once(this.changes, "up", { signal: AbortSignal.timeout(Math.max(deadline - Date.now(), 0)) }).catch(() => {
          throw NatsError.errorForCode(ErrorCode.Timeout);
        });
      }
      let cut = (): void => {};
      const answer = await new Promise<{ value: T } | undefined>((resolve, reject) => {
        this.underWay.add((cut = () => resolve(undefined)));
        request().then((value) => resolve({ value }), reject);
      }).finally(() => this.underWay.delete(cut));
      if (answer) return answer.value;
    }
  }

  /** The same for JetStream, which has no responder for a moment while the server starts or reloads. */
  async sendToStore<T>(request: () => Promise<T>, { timeoutsAllowed = 0 } = {}): Promise<T> {
    for (let wait = 10; ; wait *= 2) {
      try {
        return await this.send(request);
      } catch (error) {
        if (hasCode(error, ErrorCode.Timeout) && timeoutsAllowed-- > 0) continue;
        if (hasCode(error, ErrorCode.Timeout))
          throw new Error("NATS does not answer, so Fleet cannot tell whether this was done. See `fleet ps`.", { cause: error });
        if (!hasCode(error, ErrorCode.NoResponders) || wait > 2000) throw error;
        await delay(wait);
      }
    }
  }
}
