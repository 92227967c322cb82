// How the Slack stand-in reaches the app: over Socket Mode, or by signed HTTP when `requestUrl` is set.
import { createHmac, randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { WebSocketServer } from "ws";

const ACK_MS = 3000;
const PING_MS = 10_000;
const MOST_SOCKETS = 10;

export class Delivery {
  requestUrl;
  /** Slack waits nothing, a minute and five minutes before its three retries. */
  retryDelays = [0, 1000, 5000];
  #sockets;
  #acks = new Map();
  #tickets = new Set();
  #turn = 0;
  #closed = false;

  constructor(server, signingSecret, isDown) {
    this.server = server;
    this.signingSecret = signingSecret;
    const verifyClient = ({ req }) => !isDown() && this.connections < MOST_SOCKETS && this.#tickets.delete(req.url);
    this.#sockets = new WebSocketServer({ server, verifyClient }).on("connection", (socket) => {
      const ping = setInterval(() => socket.ping(), PING_MS);
      socket.on("error", () => {}).on("close", () => clearInterval(ping));
      socket.on("message", (data) => {
        const { envelope_id, payload } = JSON.parse(String(data));
        this.#acks.get(envelope_id)?.(payload ?? {});
      });
      socket.send(JSON.stringify({ type: "hello", num_connections: this.connections }));
      socket.ping();
    });
  }

  get connections() {
    return this.#sockets.clients.size;
  }

  socketUrl() {
    const path = `/link/?ticket=${randomUUID()}`;
    this.#tickets.add(path);
    return `ws://127.0.0.1:${this.server.address().port}${path}`;
  }

  /** Asks the app to reconnect, as Slack does every few hours. */
  refresh() {
    for (const socket of this.#sockets.clients) {
      socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
      socket.close();
    }
  }

  drop() {
    for (const socket of this.#sockets.clients) socket.terminate();
  }

  /** One HTTP delivery. A test can spoil its `secret` or its time `at`. */
  post(type, payload, { attempt = 0, secret = this.signingSecret, at = Date.now() } = {}) {
    const isEvent = type === "events_api";
    const body = isEvent
      ? JSON.stringify(payload)
      : String(new URLSearchParams(type === "interactive" ? { payload: JSON.stringify(payload) } : payload));
    const timestamp = String(Math.floor(at / 1000));
    const headers = {
      "content-type": isEvent ? "application/json" : "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": timestamp,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
      ...(attempt > 0 && { "x-slack-retry-num": String(attempt), "x-slack-retry-reason": "http_timeout" }),
    };
    return fetch(this.requestUrl, { method: "POST", headers, body, signal: AbortSignal.timeout(ACK_MS) });
  }

  /** Gives the acknowledgement's payload, or undefined if none came in three seconds. */
  async once(type, payload, attempt = 0) {
    if (this.requestUrl) {
      const response = await this.post(type, payload, { attempt }).catch(() => undefined);
      return response?.ok ? JSON.parse((await response.text()) || "{}") : undefined;
    }
    const socket = [...this.#sockets.clients][this.#turn++ % this.connections];
    if (!socket) return undefined;
    const envelope_id = randomUUID();
    return new Promise((resolve) => {
      const settle = (answer?) => {
        clearTimeout(timer);
        this.#acks.delete(envelope_id);
        resolve(answer);
      };
      const timer = setTimeout(settle, ACK_MS);
      this.#acks.set(envelope_id, settle);
      socket.send(JSON.stringify({ envelope_id, type, payload, accepts_response_payload: type !== "events_api", retry_attempt: attempt }));
    });
  }

  /** Delivers an event, with retries. Gives whether it was acknowledged in the end. */
  async event(payload) {
    if (await this.once("events_api", payload)) return true;
    for (const [index, wait] of this.retryDelays.entries()) {
      await delay(wait, undefined, { ref: false });
      if (this.#closed) break;
      if (await this.once("events_api", payload, index + 1)) return true;
    }
    return false;
  }

  close() {
    this.#closed = true;
    this.drop();
    this.#sockets.close();
  }
}
