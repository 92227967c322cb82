import { WebAPIPlatformError } from "@slack/web-api";
import type { CallOutput } from "../../shared/protocol/calls.ts";
import { causeOf } from "../../shared/protocol/refusal.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { type Credentials, slackClient } from "./api.ts";
import { councilsOf } from "./follow/deciders.ts";

type Finding = CallOutput<"slack", "doctor">["findings"][number];

const SCOPES = [
  "app_mentions:read",
  "channels:history",
  "channels:manage",
  "channels:read",
  "chat:write",
  "commands",
  "files:read",
  "groups:history",
  "groups:read",
  "groups:write",
  "im:history",
  "im:read",
  "im:write",
  "reactions:write",
  "users:read",
];

/** `check` gives what is right, or throws what is wrong. */
async function examine(name: string, fix: string, check: () => Promise<string> | string): Promise<Finding> {
  try {
    return { name, ok: true, detail: await check() };
  } catch (error) {
    const cause = error instanceof WebAPIPlatformError ? `Slack says ${error.data.error}` : causeOf(error);
    const isNetwork = error instanceof Error && "code" in error && !(error instanceof WebAPIPlatformError);
    return { name, ok: false, detail: `${cause}. ${isNetwork ? "Check the network and slack.apiUrl, then try again." : fix}` };
  }
}

export async function diagnose(runtime: Pick<Runtime, "config" | "log" | "secrets">, credentials: Credentials): Promise<Finding[]> {
  const { config } = runtime;
  const { botToken, appToken, signingSecret } = credentials;
  const client = slackClient(runtime, botToken);
  let granted: string[] = [];
  let bot = "operator";
  const token = await examine(
    "Slack bot token",
    "Set SLACK_BOT_TOKEN to the xoxb- token under OAuth & Permissions, and restart Fleet.",
    async () => {
      const auth = await client.auth.test();
      if (!auth.bot_id) throw new Error("This is not a bot's token");
      granted = auth.response_metadata?.scopes ?? [];
      bot = auth.user ?? bot;
      return `@${bot} in ${auth.team}`;
    },
  );
  const events = examine(
    "Slack events",
    "Set SLACK_APP_TOKEN to an xapp- token with connections:write, from Basic Information, and restart Fleet.",
    async () => {
      if (!appToken && !signingSecret) throw new Error("Neither SLACK_APP_TOKEN nor SLACK_SIGNING_SECRET is set");
      if (appToken) await slackClient(runtime, appToken).apps.connections.open();
      return appToken ? "Socket Mode" : `HTTP, at /slack/events on port ${config().slack.port}`;
    },
  );
  if (!token.ok) return [token, await events];

  const scopes = examine("Slack scopes", "Add them under OAuth & Permissions, then reinstall the app.", () => {
    const missing = SCOPES.filter((scope) => !granted.includes(scope));
    if (missing.length > 0) throw new Error(`The app lacks ${missing.join(", ")}`);
    return "all granted";
  });
  const channels = Object.entries(config().projects).flatMap(([project, { channel }]) =>
    channel === undefined
      ? []
      : examine(
          `Slack channel of ${project}`,
          `Check projects.${project}.channel in fleet.yaml, and type /invite @${bot} in that channel.`,
          async () => {
            const { channel: info } = await client.conversations.info({ channel });
            if (info?.is_archived) throw new Error(`#${info.name} is archived`);
            if (!info?.is_member) throw new Error(`@${bot} is not in #${info?.name}`);
            return `#${info.name}`;
          },
        ),
  );
  const people = councilsOf(config());
  const fix = "Under council in fleet.yaml, list the id from each person's Slack profile (Copy member ID).";
  const council = people.map((user) =>
    examine(`Slack Council member ${user}`, fix, async () => {
      const { user: info } = await client.users.info({ user });
      if (info?.deleted || info?.is_bot) throw new Error("This is a bot or a deactivated account");
      return info?.real_name ?? info?.name ?? user;
    }),
  );
  const nobody = people.length === 0 ? [{ name: "Slack Council", ok: false, detail: `Nobody can decide in Slack. ${fix}` }] : [];
  return [token, ...(await Promise.all([events, scopes, ...channels, ...council])), ...nobody];
}
