import type { Attachment } from "../../../shared/protocol/entry.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import { clip } from "../cards/blocks.ts";
import type { Desk } from "../desk.ts";
import type { SlackMessage } from "../workspace.ts";
import { plainText, usersIn } from "./plain-text.ts";

type SlackFile = NonNullable<SlackMessage["files"]>[number];

const MOST_TALK = 40_000;
const MOST_FILE_TEXT = 50_000;
const MOST_FILES = 10;
const LARGEST_FILE = 5 * 2 ** 20;
const DOWNLOAD_MS = 30_000;
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
const TEXT = /^text\/|^application\/(.+\+)?(json|xml|(x-)?yaml|toml|sql|javascript|x-sh)$|\+xml$/;

export async function readable({ workspace }: Desk, text: string): Promise<string> {
  const { user: bot } = await workspace.self();
  const users = usersIn(text)
    .filter((user) => user !== bot)
    .slice(0, 20);
  const names = await Promise.all(users.map(async (user) => [user, (await workspace.user(user)).name] as const));
  return plainText(text, new Map(names), bot);
}

/** A file's address can be on any host, and the token goes only to Slack. */
function isSlacks(address: string, apiUrl: string): boolean {
  const url = URL.parse(address);
  return url !== null && (url.origin === new URL(apiUrl).origin || url.origin === "https://files.slack.com");
}

/** A file's bytes, or why it was left out. */
async function download({ config, botToken }: Desk, { url_private, size = 0, mimetype = "" }: SlackFile): Promise<Uint8Array | string> {
  if (!IMAGE.test(mimetype) && !TEXT.test(mimetype)) return "it is neither text nor an image";
  if (size > LARGEST_FILE) return "it is larger than 5 MB";
  if (!url_private || !isSlacks(url_private, config().slack.apiUrl)) return "it is not stored in Slack";
  const response = await fetch(url_private, { headers: { authorization: `Bearer ${botToken}` }, signal: AbortSignal.timeout(DOWNLOAD_MS) });
  if (response.status === 429 || response.status >= 500) throw new Error(`Slack answered ${response.status} for a file.`);
  // Without the files:read scope, Slack answers with its sign-in page.
  const isSignIn = mimetype !== "text/html" && response.headers.get("content-type")?.startsWith("text/html");
  return response.ok && !isSignIn
    ? new Uint8Array(await response.arrayBuffer())
    : "Slack did not hand it over (`fleet doctor` checks the files:read scope)";
}

async function line(desk: Desk, { user, username, bot_id, text = "", attachments = [] }: SlackMessage): Promise<string> {
  const { name, standing } = user && !bot_id ? await desk.workspace.user(user) : { name: username ?? "an app", standing: "bot" };
  const words = await readable(desk, [text, ...attachments.map((each) => each.text ?? each.fallback ?? "")].join("\n"));
  // Indented, so that a line of one message cannot pass for another person's.
  return `${name}${standing === "member" ? "" : ` (${standing})`}: ${words.replaceAll("\n", "\n  ")}`;
}

export interface Background {
  context?: string;
  attachments: Attachment[];
  /** A sentence for each file that was left out. */
  omissions: string[];
}

/** What was said earlier in a thread, and the files of those messages and of the mention. */
export async function gather(desk: Desk, earlier: SlackMessage[], own: SlackFile[]): Promise<Background> {
  const lines: string[] = [];
  for (const message of earlier) lines.push(await line(desk, message));
  const talk = lines.join("\n");
  const half = MOST_TALK / 2;
  const parts = [talk.length > MOST_TALK ? `${talk.slice(0, half)}\n[The middle of the thread is left out.]\n${talk.slice(-half)}` : talk];

  const attachments: Attachment[] = [];
  const omissions: string[] = [];
  let room = MOST_FILE_TEXT;
  for (const [index, file] of [...own, ...earlier.toReversed().flatMap(({ files = [] }) => files)].entries()) {
    const { name = "a file", mimetype = "" } = file;
    const content = index < MOST_FILES ? await download(desk, file) : `only ${MOST_FILES} files are read`;
    if (typeof content === "string") omissions.push(`The file ${name} was left out: ${content}.`);
    else if (IMAGE.test(mimetype)) {
      const stored = `slack-${digest(file.url_private!, 24)}`;
      await desk.bus.files.put(stored, content);
      attachments.push({ name, mimeType: mimetype, file: stored });
    } else {
      const text = new TextDecoder().decode(content);
      if (text.length > room) omissions.push(`Only the first ${room} characters of the file ${name} were read.`);
      parts.push(`File ${name}:\n${clip(text, Math.max(room, 1))}`);
      room = Math.max(room - text.length, 0);
    }
  }
  return { context: [...parts, ...omissions].filter(Boolean).join("\n\n") || undefined, attachments, omissions };
}
