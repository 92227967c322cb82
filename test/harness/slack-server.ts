// The Slack stand-in's state and HTTP side: tokens, scopes, rate limits and faults. slack.ts adds the people.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { parse } from "yaml";
import { MessageBlocks } from "./slack-blocks.ts";
import { Delivery } from "./slack-delivery.ts";
import { BOT, fail, METHODS, SlackError, TEAM } from "./slack-methods.ts";

export const MANIFEST = parse(readFileSync(new URL("../../deploy/slack-manifest.yaml", import.meta.url), "utf8"));
export const TOKENS = { bot: "xoxb-stand-in-bot-token", app: "xapp-stand-in-app-token", signing: "stand-in-signing-secret" };

const POST_BURST = 3;
const RESPONSE_USES = 5;
/** Errors that can only be the app's own mistake. */
const MISTAKES = [
  "invalid_blocks",
  "invalid_arguments",
  "msg_too_long",
  "msg_blocks_too_long",
  "no_text",
  "unknown_method",
  "invalid_name_specials",
  "invalid_name_maxlength",
  "exchanged_trigger_id",
  "used_url",
];

export class SlackServer {
  users = new Map();
  channels = new Map();
  /** Every message of every channel, oldest first. */
  messages = [];
  ephemerals = [];
  /** By user: the open modal, and App Home. */
  modals = new Map();
  homes = new Map();
  files = new Map();
  triggers = new Map();
  responseUrls = new Map();
  /** `{method, args, result}` of every call; `result` is `ok`, an error code or a fault. */
  calls = [];
  /** Invalid requests, and calls made before a Retry-After had passed. */
  mistakes = [];

  /** What the app was granted; by default, what the manifest asks for. */
  scopes = [...MANIFEST.oauth_config.scopes.bot];
  /** Multiplies every rate limit; 1 is Slack's own. */
  rateScale = 100;
  pageSize = 200;
  triggerMs = 3000;
  forbidsNewChannels = false;
  /** Whether a call before its Retry-After is a mistake. Another process of the app cannot know of the limit. */
  expectsOneInstance = true;

  #down = false;
  #faults = [];
  #buckets = new Map();
  #limitedUntil = new Map();
  #count = 0;
  #lastTs = 0;
  server = createServer((request, response) => void this.#serve(request, response).catch((error) => this.#broke(error, response)));
  delivery = new Delivery(this.server, TOKENS.signing, () => this.#down);

  get origin() {
    return `http://127.0.0.1:${this.server.address().port}`;
  }

  nextId(prefix) {
    return `${prefix}${String(++this.#count).padStart(8, "0")}`;
  }

  nextTs() {
    const micros = String((this.#lastTs = Math.max(Date.now() * 1000, this.#lastTs + 1)));
    return `${micros.slice(0, -6)}.${micros.slice(-6)}`;
  }

  /** `more` takes Slack's own fields, such as `is_restricted` or another `team_id`. */
  addUser(id, more = {}) {
    const name = id.replace(/^U0/, "").toLowerCase();
    this.users.set(id, { id, team_id: TEAM, name, real_name: name, profile: { display_name: name }, ...more });
    return id;
  }

  /** Gives the channel's id. By default every user so far is in it, and so is the bot. */
  addChannel(name, { members = [...this.users.keys()], bot = true, ...more } = {}) {
    const id = this.nextId(more.is_im ? "D" : "C");
    const people = members.filter((user) => user !== BOT);
    this.channels.set(id, { id, name, is_private: false, is_archived: false, ...more, members: bot ? [...people, BOT] : people });
    return id;
  }

  directChannel(user) {
    const known = [...this.channels.values()].find((each) => each.is_im && each.user === user);
    return known ?? this.channels.get(this.addChannel(undefined, { members: [user], is_im: true, user }));
  }

  store(fields) {
    const message = { type: "message", ts: this.nextTs(), ...fields };
    this.messages.push(message);
    return message;
  }

  requireScope(scope) {
    if (scope && !this.scopes.includes(scope)) fail("missing_scope");
  }

  /**
   * Makes the next `times` calls of a method (`*` for any) that satisfy `when(args)` fail. Gives the function that ends it.
   * `fault` is 429 (with `retryAfter` in seconds), 500, one of Slack's error codes, or one that takes effect first:
   * `timeout` never answers, `reset` drops the connection, and `late-500` answers 500.
   */
  inject(method, fault, { times = 1, when = () => true, retryAfter = 1 } = {}) {
    const entry = { method, fault, times, when, retryAfter };
    this.#faults.push(entry);
    return () => void (entry.times = 0);
  }

  /** Until `up()`, every connection is dropped and no event is delivered. People can still write. */
  down() {
    this.#down = true;
    this.delivery.drop();
  }

  up() {
    this.#down = false;
  }

  get isDown() {
    return this.#down;
  }

  #broke(error, response) {
    this.mistakes.push(`The stand-in could not handle a request: ${error.stack}`);
    response.writeHead(500).end();
  }

  /** Seconds until this call is within its limit. */
  #wait(key, method) {
    const perMs = (METHODS[method].perMinute * this.rateScale) / 60_000;
    const size = (method === "chat.postMessage" ? POST_BURST : METHODS[method].perMinute) * this.rateScale;
    const { level, at } = this.#buckets.get(key) ?? { level: size, at: Date.now() };
    const available = Math.min(size, level + (Date.now() - at) * perMs);
    this.#buckets.set(key, { level: available >= 1 ? available - 1 : available, at: Date.now() });
    return available >= 1 ? 0 : Math.ceil((1 - available) / perMs / 1000);
  }

  async #serve(request, response) {
    const body = await readText(request).catch(() => undefined);
    if (this.#down || body === undefined) return request.socket.destroy();
    const [, area, name] = request.url.split("/");
    const token = request.headers.authorization?.replace("Bearer ", "");
    if (area === "api") return this.#call(name, Object.fromEntries(new URLSearchParams(body)), token, response);
    if (area === "files") {
      const { mimetype, content } =
        token === TOKENS.bot && this.scopes.includes("files:read")
          ? this.files.get(name)
          : { mimetype: "text/html", content: "<html>Sign in</html>" };
      return response.writeHead(200, { "content-type": mimetype }).end(content);
    }
    const target = this.responseUrls.get(name);
    if (!target || ++target.uses > RESPONSE_USES || Date.now() > target.expires) return response.writeHead(404).end("used_url");
    const { text, blocks, response_type } = JSON.parse(body);
    this.ephemerals.push({ channel: target.channel, to: target.user, text, blocks: MessageBlocks.parse(blocks ?? []), response_type });
    response.end("ok");
  }

  #call(method, args, token, response) {
    const call = { method, args, result: "ok" };
    this.calls.push(call);
    const key = method === "chat.postMessage" ? `${method} ${args.channel}` : method;
    const injected = this.#faults.find((each) => each.times > 0 && [method, "*"].includes(each.method) && each.when(args));
    if (injected) injected.times--;
    const fault = injected?.fault;

    // Calls that were already on their way when the limit was announced are not mistakes.
    const limit = this.#limitedUntil.get(key);
    if (this.expectsOneInstance && Date.now() > limit?.from + 500 && Date.now() < limit.until - 50)
      this.mistakes.push(`${key} ignored Retry-After`);
    const retryAfter = fault === 429 ? injected.retryAfter : METHODS[method] && this.#wait(key, method);
    if (retryAfter) {
      call.result = 429;
      this.#limitedUntil.set(key, { from: Date.now(), until: Date.now() + retryAfter * 1000 });
      return response.writeHead(429, { "retry-after": retryAfter }).end('{"ok":false,"error":"ratelimited"}');
    }

    let answer;
    try {
      if (fault && !["timeout", "reset", "late-500"].includes(fault)) fail(String(fault));
      if (!METHODS[method]) fail("unknown_method");
      if (token !== (method === "apps.connections.open" ? TOKENS.app : TOKENS.bot)) fail(token ? "invalid_auth" : "not_authed");
      this.requireScope(METHODS[method].scope);
      answer = { ok: true, ...METHODS[method].run(this, args) };
    } catch (error) {
      if (!(error instanceof SlackError)) throw error;
      if (!fault && MISTAKES.includes(error.message)) this.mistakes.push(`${method}: ${error.message} ${error.detail ?? ""}`);
      answer = { ok: false, error: (call.result = error.message) };
    }
    call.result = fault ?? call.result;
    if (fault === "reset") response.destroy();
    else if (fault === 500 || fault === "late-500") response.writeHead(500).end("Server error");
    else if (fault !== "timeout")
      response.writeHead(200, { "content-type": "application/json", "x-oauth-scopes": this.scopes.join(",") }).end(JSON.stringify(answer));
  }
}
