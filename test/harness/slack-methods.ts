// The Web API methods of the Slack stand-in. Each has the scope that it needs and its calls per minute.
import { MessageBlocks, View } from "./slack-blocks.ts";

export const TEAM = "T0FLEET";
export const BOT = "U0OPERATOR";
export const BOT_ID = "B0OPERATOR";

export class SlackError extends Error {}

export function fail(code, detail?) {
  throw Object.assign(new SlackError(code), { detail });
}

function parse(schema, json, code) {
  const result = schema.safeParse(JSON.parse(json));
  return result.success ? result.data : fail(code, result.error.message);
}

const blocksOf = ({ blocks }) =>
  blocks && (blocks.length > 13_000 ? fail("msg_blocks_too_long") : parse(MessageBlocks, blocks, "invalid_blocks"));

const family = (channel) => (channel.is_im ? "im" : channel.is_private ? "groups" : "channels");

/** `need` is what the channel's scope must allow, such as `history`. */
function channelOf(slack, id, { need, member = true, live = false } = {}) {
  const channel = slack.channels.get(id);
  const isMember = channel?.members.includes(BOT);
  if (!channel || (family(channel) !== "channels" && !isMember)) fail("channel_not_found");
  if (need) slack.requireScope(`${family(channel)}:${need}`.replace("channels:write", "channels:manage"));
  if (member && !isMember) fail("not_in_channel");
  if (live && channel.is_archived) fail("is_archived");
  return channel;
}

const described = ({ members, ...channel }) => ({ ...channel, is_member: members.includes(BOT) });

function page(slack, key, items, { cursor, limit = 100 }) {
  const from = Number(cursor ?? 0);
  const to = from + Math.min(Number(limit), slack.pageSize);
  return {
    [key]: items.slice(from, to),
    has_more: to < items.length,
    response_metadata: { next_cursor: to < items.length ? String(to) : "" },
  };
}

function listed(slack, messages, args) {
  const shown = messages.map(({ channel, metadata, ...message }) => {
    const replies = slack.messages.filter((each) => each.channel === channel && each.thread_ts === message.ts);
    const parent = replies.length > 0 && { thread_ts: message.ts, reply_count: replies.length, latest_reply: replies.at(-1).ts };
    return { ...message, ...parent, metadata: args.include_all_metadata === "true" ? metadata : undefined };
  });
  return page(slack, "messages", shown, args);
}

const isSince = ({ oldest = 0 }, { ts }) => Number(ts) > Number(oldest);
const messageAt = (slack, channel, ts) => slack.messages.find((each) => each.channel === channel && each.ts === ts);
const method = (scope, perMinute, run) => ({ scope, perMinute, run });

export const METHODS = {
  "auth.test": method(null, 600, () => ({
    url: "https://fleet-test.slack.com/",
    team: "Fleet test",
    team_id: TEAM,
    user: "operator",
    user_id: BOT,
    bot_id: BOT_ID,
  })),

  "apps.connections.open": method(null, 60, (slack) => ({ url: slack.delivery.socketUrl() })),

  "chat.postMessage": method("chat:write", 60, (slack, args) => {
    const { id } = slack.users.has(args.channel) ? slack.directChannel(args.channel) : channelOf(slack, args.channel, { live: true });
    const blocks = blocksOf(args);
    if (!args.text && !blocks) fail("no_text");
    const given = args.metadata && JSON.parse(args.metadata);
    const metadata = /^[\w-]+$/.test(given?.event_type ?? "") ? given : undefined;
    const thread_ts = messageAt(slack, id, args.thread_ts) && args.thread_ts;
    const unfurls = args.unfurl_links !== "false" || args.unfurl_media !== "false";
    const message = slack.store({
      channel: id,
      thread_ts,
      user: BOT,
      bot_id: BOT_ID,
      text: args.text?.slice(0, 40_000),
      blocks,
      metadata,
      unfurls,
      edits: 0,
    });
    return { channel: id, ts: message.ts };
  }),

  "chat.update": method("chat:write", 50, (slack, args) => {
    channelOf(slack, args.channel, { live: true });
    const message = messageAt(slack, args.channel, args.ts) ?? fail("message_not_found");
    if (message.bot_id !== BOT_ID) fail("cant_update_message");
    if (args.text?.length > 4000) fail("msg_too_long");
    Object.assign(message, { text: args.text, blocks: blocksOf(args), edits: message.edits + 1 });
    return { channel: args.channel, ts: args.ts };
  }),

  "chat.postEphemeral": method("chat:write", 100, (slack, args) => {
    if (!channelOf(slack, args.channel, { live: true }).members.includes(args.user)) fail("user_not_in_channel");
    slack.ephemerals.push({ channel: args.channel, thread_ts: args.thread_ts, to: args.user, text: args.text, blocks: blocksOf(args) });
    return { message_ts: slack.nextTs() };
  }),

  "reactions.add": method("reactions:write", 50, (slack, { channel, timestamp, name }) => {
    const message = messageAt(slack, channelOf(slack, channel).id, timestamp) ?? fail("message_not_found");
    if (message.reactions?.some((each) => each.name === name)) fail("already_reacted");
    (message.reactions ??= []).push({ name, users: [BOT], count: 1 });
  }),

  "conversations.history": method(null, 50, (slack, args) => {
    const { id } = channelOf(slack, args.channel, { need: "history" });
    return listed(slack, slack.messages.filter((each) => each.channel === id && !each.thread_ts && isSince(args, each)).reverse(), args);
  }),

  "conversations.replies": method(null, 50, (slack, args) => {
    const { id } = channelOf(slack, args.channel, { need: "history" });
    const root = messageAt(slack, id, args.ts) ?? fail("thread_not_found");
    return listed(
      slack,
      [root, ...slack.messages.filter((each) => each.channel === id && each.thread_ts === args.ts && isSince(args, each))],
      args,
    );
  }),

  "conversations.info": method(null, 50, (slack, args) => ({
    channel: described(channelOf(slack, args.channel, { need: "read", member: false })),
  })),

  "conversations.members": method(null, 100, (slack, args) =>
    page(slack, "members", channelOf(slack, args.channel, { need: "read", member: false }).members, args),
  ),

  "conversations.open": method("im:write", 50, (slack, { users }) => ({
    channel: { id: slack.users.has(users) ? slack.directChannel(users).id : fail("user_not_found") },
  })),

  "conversations.create": method(null, 20, (slack, { name, is_private }) => {
    slack.requireScope(is_private === "true" ? "groups:write" : "channels:manage");
    if (slack.forbidsNewChannels) fail("restricted_action");
    if (name.length > 80) fail("invalid_name_maxlength");
    if (!/^[a-z0-9_-]+$/.test(name)) fail("invalid_name_specials");
    if ([...slack.channels.values()].some((each) => each.name === name)) fail("name_taken");
    return {
      channel: described(slack.channels.get(slack.addChannel(name, { members: [], is_private: is_private === "true", creator: BOT }))),
    };
  }),

  "conversations.invite": method(null, 50, (slack, args) => {
    const channel = channelOf(slack, args.channel, { need: "write", live: true });
    const users = args.users.split(",");
    if (users.length > 100) fail("too_many_users");
    const problem = (id) =>
      (!slack.users.has(id) && "user_not_found") ||
      (id === BOT && "cant_invite_self") ||
      (channel.members.includes(id) && "already_in_channel") ||
      (slack.users.get(id).is_ultra_restricted && "ura_max_channels");
    const [first] = users.map(problem).filter(Boolean);
    const valid = users.filter((id) => !problem(id));
    if (first && (args.force !== "true" || valid.length === 0)) fail(first);
    channel.members.push(...valid);
    return { channel: described(channel) };
  }),

  "conversations.archive": method(null, 20, (slack, args) => {
    const channel = channelOf(slack, args.channel, { need: "write" });
    if (channel.is_archived) fail("already_archived");
    channel.is_archived = true;
  }),

  "conversations.list": method(null, 20, (slack, args) => {
    const families = (args.types ?? "public_channel")
      .split(",")
      .map((type) => ({ public_channel: "channels", private_channel: "groups" })[type] ?? type);
    for (const each of families) slack.requireScope(`${each}:read`);
    const isListed = (each) =>
      (family(each) === "channels" || each.members.includes(BOT)) &&
      families.includes(family(each)) &&
      !(each.is_archived && args.exclude_archived === "true");
    return page(slack, "channels", [...slack.channels.values()].filter(isListed).map(described), args);
  }),

  "users.info": method("users:read", 100, (slack, { user }) => ({ user: slack.users.get(user) ?? fail("user_not_found") })),

  "views.open": method(null, 100, (slack, args) => {
    const trigger = slack.triggers.get(args.trigger_id) ?? fail("invalid_trigger_id");
    if (trigger.used) fail("exchanged_trigger_id");
    if (Date.now() > trigger.expires) fail("expired_trigger_id");
    const view = { ...parse(View, args.view, "invalid_arguments"), id: slack.nextId("V"), hash: slack.nextTs(), viewer: trigger.user };
    trigger.used = true;
    slack.modals.set(trigger.user, view);
    return { view };
  }),

  "views.update": method(null, 100, (slack, args) => {
    const { id, viewer } = [...slack.modals.values()].find((each) => each.id === args.view_id) ?? fail("not_found");
    const view = { ...parse(View, args.view, "invalid_arguments"), id, hash: slack.nextTs(), viewer };
    slack.modals.set(viewer, view);
    return { view };
  }),

  "views.publish": method(null, 100, (slack, args) => {
    const view = { ...parse(View, args.view, "invalid_arguments"), id: slack.nextId("V"), viewer: args.user_id };
    slack.homes.set(args.user_id, view);
    return { view };
  }),
};
