/**
 * A strict local stand-in for Slack, and the people who use it.
 *
 *   const slack = await startSlack();
 *   const fleet = await startFleet({ env: slack.env, config: { council: [LEAD], slack: { apiUrl: slack.apiUrl } } });
 *   await slack.connected();
 *   const thread = await slack.mention({ user: LEAD, channel: slack.general, text: "in api: add a health endpoint" });
 *   const card = await slack.posted(thread, "Plan for api");
 *   await slack.click({ user: LEAD, on: card, button: "Approve" });
 *   slack.expectNothingElse();
 *
 * slack-server.ts has the state, the settings and the faults (`inject`, `down`, `up`).
 */
import { once } from "node:events";
import { buttonsOf, nodesOf, textOf } from "./slack-blocks.ts";
import { BOT, BOT_ID, TEAM } from "./slack-methods.ts";
import { SlackServer, TOKENS } from "./slack-server.ts";
import { waitFor } from "./wait.ts";

export { buttonsOf, pingsOf, textOf } from "./slack-blocks.ts";
export { BOT } from "./slack-methods.ts";

export const LEAD = "U0LEAD";
export const DEVELOPER = "U0DEVELOPER";

const fits = (message, wanted) =>
  typeof wanted === "function" ? wanted(message) : wanted.test ? wanted.test(textOf(message)) : textOf(message).includes(wanted);
const isIn = (message, { channel, thread }) => message.channel === channel && (thread === undefined || message.thread_ts === thread);

class Slack extends SlackServer {
  #expected = new WeakSet();

  get apiUrl() {
    return `${this.origin}/api/`;
  }

  /** For Socket Mode. */
  env = { SLACK_BOT_TOKEN: TOKENS.bot, SLACK_APP_TOKEN: TOKENS.app };

  /** Switches to signed HTTP, and gives the environment for it. */
  deliverTo(port) {
    this.delivery.requestUrl = `http://127.0.0.1:${port}/slack/events`;
    return { SLACK_BOT_TOKEN: TOKENS.bot, SLACK_SIGNING_SECRET: TOKENS.signing };
  }

  connected(sockets = 1) {
    return waitFor("the app to connect to Slack", () => this.delivery.connections >= sockets);
  }

  envelope(event) {
    const authorizations = [{ team_id: TEAM, user_id: BOT, is_bot: true, is_enterprise_install: false }];
    return { type: "event_callback", team_id: TEAM, api_app_id: "A0FLEET", event_id: this.nextId("Ev"), authorizations, event };
  }

  /** The events that a message causes. The `message` twin of a mention is sent too, as it is to an app that subscribes to it. */
  eventsOf(message) {
    const { is_im, is_private, members } = this.channels.get(message.channel);
    if (!members.includes(BOT)) return [];
    const twin = { ...message, channel_type: is_im ? "im" : is_private ? "group" : "channel" };
    return !is_im && message.text.includes(`<@${BOT}>`) ? [twin, { ...message, type: "app_mention" }] : [twin];
  }

  async #emit(events) {
    return !this.isDown && (await Promise.all(events.map((event) => this.delivery.event(this.envelope(event))))).every(Boolean);
  }

  /** Someone writes, in Slack's own markup. `files` are `{name, mimetype, content}`; with `lost`, no event is sent. */
  async say({ user = LEAD, channel = this.general, thread, text, files, lost = false, ...more }) {
    const shared = files?.map(({ content, ...file }) => {
      const id = this.nextId("F");
      this.files.set(id, { ...file, content });
      return { id, size: Buffer.byteLength(content), url_private: `${this.origin}/files/${id}`, ...file };
    });
    const message = this.store({
      channel,
      thread_ts: thread,
      user,
      text,
      ...(shared && { files: shared, subtype: "file_share" }),
      ...more,
    });
    const acknowledged = !lost && (await this.#emit(this.eventsOf(message)));
    return { channel, thread: thread ?? message.ts, message, acknowledged };
  }

  /** Gives `{channel, thread, message, acknowledged}`, which also serves as the place of the thread. */
  mention({ user, channel, thread, text, files, lost, bot_id }) {
    return this.say({ user, channel, thread, text: `<@${BOT}> ${text}`, files, lost, bot_id });
  }

  edit(message, text) {
    const previous_message = { ...message };
    Object.assign(message, { text, edited: { user: message.user, ts: this.nextTs() } });
    const [{ channel, channel_type }, ...again] = this.eventsOf(message);
    return this.#emit([
      { type: "message", subtype: "message_changed", channel, channel_type, ts: this.nextTs(), message, previous_message },
      ...again,
    ]);
  }

  async #interact(type, user, payload) {
    const trigger_id = this.nextId("trigger.");
    this.triggers.set(trigger_id, { user, expires: Date.now() + this.triggerMs });
    const answer = await this.delivery.once(type, { ...payload, trigger_id, api_app_id: "A0FLEET" });
    if (!answer) throw new Error("The app did not acknowledge in three seconds, so the person sees an error.");
    return answer;
  }

  #actor(id) {
    const { name, team_id } = this.users.get(id);
    return { team: { id: TEAM }, user: { id, name, username: name, team_id } };
  }

  /** Presses a button, by its label, on a message or a view. A copy of an earlier state is a stale card. */
  click({ user = LEAD, on, button }) {
    const pressed = buttonsOf(on).find(({ text }) => text.text === button);
    if (!pressed) throw new Error(`There is no button "${button}" on:\n${textOf(on)}`);
    const where = on.ts
      ? { container: { type: "message", message_ts: on.ts, channel_id: on.channel }, channel: { id: on.channel }, message: on }
      : { container: { type: "view", view_id: on.id }, view: on };
    return this.#interact("interactive", user, {
      type: "block_actions",
      ...this.#actor(user),
      ...where,
      actions: [{ ...pressed, block_id: "b", action_ts: this.nextTs() }],
    });
  }

  modal(user = LEAD, wanted = "") {
    return waitFor(`a modal with ${wanted}`, () => this.modals.has(user) && fits(this.modals.get(user), wanted) && this.modals.get(user));
  }

  /** Waits for a modal with an input, types into it and submits. Gives the app's answer, which may hold `errors`. */
  async submit({ user = LEAD, text }) {
    const inputOf = (modal) => nodesOf(modal.blocks).find(({ type }) => type === "input");
    const view = await this.modal(user, inputOf);
    const { block_id, element } = inputOf(view);
    const values = { [block_id]: { [element.action_id]: { type: element.type, value: text ?? element.initial_value } } };
    const answer = await this.#interact("interactive", user, {
      type: "view_submission",
      ...this.#actor(user),
      view: { ...view, state: { values } },
    });
    if (answer.response_action !== "errors") this.modals.delete(user);
    return answer;
  }

  command({ user = LEAD, channel = this.general, text }) {
    const key = this.nextId("R");
    this.responseUrls.set(key, { user, channel, uses: 0, expires: Date.now() + 30 * 60_000 });
    const fields = {
      command: "/fleet",
      text,
      team_id: TEAM,
      user_id: user,
      channel_id: channel,
      response_url: `${this.origin}/respond/${key}`,
    };
    return this.#interact("slash_commands", user, fields);
  }

  async openHome(user = LEAD) {
    this.homes.delete(user);
    await this.#emit([{ type: "app_home_opened", user, tab: "home", channel: this.directChannel(user).id }]);
    return waitFor("App Home", () => this.homes.get(user));
  }

  /** The bot's messages in a channel or a thread. */
  postsIn(place) {
    return this.messages.filter((message) => message.bot_id === BOT_ID && isIn(message, place));
  }

  async #take(what, candidates, wanted) {
    const found = await waitFor(
      () => `${what} with ${wanted}, among:\n${candidates().map(textOf).join("\n--\n").slice(-3000)}`,
      () => candidates().find((message) => !this.#expected.has(message) && fits(message, wanted)),
    );
    this.#expected.add(found);
    return found;
  }

  /** Waits for a new bot message with a text or a pattern, which is then expected. The object follows later edits. */
  posted(place, wanted) {
    return this.#take("a message", () => this.postsIn(place), wanted);
  }

  /** The same for a message that only this user sees. */
  whispered(user, wanted) {
    return this.#take("a private message", () => this.ephemerals.filter(({ to }) => to === user), wanted);
  }

  /** Waits until a message has been edited to say something. */
  shows(message, wanted) {
    return waitFor(
      () => `${wanted} in:\n${textOf(message).slice(-3000)}`,
      () => fits(message, wanted),
    );
  }

  /** Throws if the bot has said anything that no test waited for, or made an invalid call. Each is reported once. */
  expectNothingElse() {
    const unexpected = [...this.messages.filter(({ bot_id }) => bot_id === BOT_ID), ...this.ephemerals].filter(
      (each) => !this.#expected.has(each),
    );
    for (const message of unexpected) this.#expected.add(message);
    const problems = [
      ...this.mistakes.splice(0),
      ...unexpected.map((each) => `Unexpected message in ${each.channel}: ${textOf(each).slice(0, 500)}`),
    ];
    if (problems.length > 0) throw new Error(problems.join("\n"));
  }

  async close() {
    this.delivery.close();
    this.server.closeAllConnections();
    await once(this.server.close(), "close");
  }
}

/** Starts with the users LEAD and DEVELOPER, who are in the channel `slack.general` with the bot. `settings` are SlackServer's fields. */
export async function startSlack(settings = {}) {
  const slack = Object.assign(new Slack(), settings);
  await once(slack.server.listen(0, "127.0.0.1"), "listening");
  slack.addUser(BOT, { is_bot: true });
  for (const user of [LEAD, DEVELOPER]) slack.addUser(user);
  slack.general = slack.addChannel("general");
  return slack;
}
