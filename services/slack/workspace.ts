import type { WebClient } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import type { SlackThread } from "../../shared/protocol/mission.ts";
import { allPages, ifRefused, patiently } from "./api.ts";

const FRESH_MS = 60_000;

export interface Identity {
  user: string;
  bot?: string;
  team: string;
  enterprise?: string;
  url: string;
}

export interface User {
  name: string;
  standing: "member" | "guest" | "outsider" | "bot" | "unknown";
}

export interface Conversation {
  id: string;
  name?: string;
  creator?: string;
}

/** A message as events and history both give it. */
export interface SlackMessage {
  ts?: string;
  thread_ts?: string;
  latest_reply?: string;
  user?: string;
  username?: string;
  bot_id?: string;
  subtype?: string;
  text?: string;
  files?: { id?: string; name?: string; mimetype?: string; size?: number; url_private?: string }[];
  attachments?: { fallback?: string; text?: string }[];
  metadata?: { event_payload?: object };
}

export const isDirect = (channel: string): boolean => channel.startsWith("D");
export const isOwn = ({ user, bot_id }: SlackMessage, self: Identity): boolean =>
  user === self.user || (bot_id !== undefined && bot_id === self.bot);

/** Who and what is in the Slack workspace. */
export class Workspace {
  private identity?: Identity;
  private readonly users = new LRUCache<string, User>({ max: 5000, ttl: FRESH_MS });
  private readonly directs = new LRUCache<string, string>({ max: 5000 });

  constructor(private readonly client: WebClient) {}

  async self(): Promise<Identity> {
    if (this.identity) return this.identity;
    const { user_id, bot_id, team_id, enterprise_id, url } = await this.client.auth.test();
    return (this.identity = { user: user_id!, bot: bot_id, team: team_id!, enterprise: enterprise_id, url: url! });
  }

  async user(id: string): Promise<User> {
    const known = this.users.get(id);
    if (known) return known;
    const [self, { user }] = await Promise.all([this.self(), this.client.users.info({ user: id }).catch(ifRefused({ user: undefined }))]);
    if (!user) return { name: id, standing: "unknown" };
    const colleague =
      user.team_id === self.team || (self.enterprise !== undefined && user.enterprise_user?.enterprise_id === self.enterprise);
    const found: User = { name: user.profile?.display_name || user.real_name || user.name || id, standing: "member" };
    if (user.is_bot || id === "USLACKBOT") found.standing = "bot";
    else if (user.is_stranger || !colleague) found.standing = "outsider";
    else if (user.is_restricted || user.is_ultra_restricted) found.standing = "guest";
    this.users.set(id, found);
    return found;
  }

  /** A channel that Fleet cannot look at counts as private. */
  async isPrivate(channel: string): Promise<boolean> {
    if (isDirect(channel)) return true;
    const info = await this.client.conversations.info({ channel }).catch(ifRefused(undefined));
    return !info?.channel || Boolean(info.channel.is_private || info.channel.is_mpim);
  }

  async anyPrivate(threads: SlackThread[]): Promise<boolean> {
    return (await Promise.all(threads.map(({ channel }) => this.isPrivate(channel)))).includes(true);
  }

  async members(channel: string): Promise<string[]> {
    const pages = await allPages((cursor) => this.client.conversations.members({ channel, cursor, limit: 1000 })).catch(ifRefused([]));
    return pages.flatMap((page) => page.members ?? []);
  }

  /** The DM with a user, unless Slack has no such user. */
  async direct(user: string): Promise<string | undefined> {
    const id = this.directs.get(user) ?? (await this.client.conversations.open({ users: user }).catch(ifRefused(undefined)))?.channel?.id;
    this.directs.set(user, id);
    return id;
  }

  /** The conversations that the bot is in. */
  async joined(types: string): Promise<Conversation[]> {
    const pages = await allPages((cursor) =>
      patiently(() => this.client.conversations.list({ types, cursor, exclude_archived: true, limit: 999 })),
    );
    return pages.flatMap((page) => page.channels ?? []).filter(({ is_member, is_im }) => is_member || is_im) as Conversation[];
  }

  /** A thread's messages, or without `thread` a channel's, from `since` (in milliseconds) on. */
  async messages({ channel, thread }: { channel: string; thread?: string }, since = 0): Promise<SlackMessage[]> {
    const query = { channel, oldest: since > 0 ? (since / 1000).toFixed(6) : undefined, include_all_metadata: true, limit: 200 };
    const pages = await allPages<{ messages?: SlackMessage[]; response_metadata?: { next_cursor?: string } }>((cursor) =>
      thread
        ? this.client.conversations.replies({ ...query, cursor, ts: thread })
        : this.client.conversations.history({ ...query, cursor }),
    );
    return pages.flatMap((page) => page.messages ?? []);
  }

  /** What Fleet wrote in the metadata of one of its own messages. */
  async tagOf(message: SlackMessage): Promise<{ key?: string; mission?: string }> {
    return (isOwn(message, await this.self()) && message.metadata?.event_payload) || {};
  }

  async linkTo({ channel, thread }: SlackThread): Promise<string> {
    return new URL(`archives/${channel}/p${thread.replace(".", "")}`, (await this.self()).url).href;
  }
}
