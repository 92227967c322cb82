import { EventEmitter, on } from "node:events";
import type { Entry } from "../../../shared/protocol/entry.ts";
import type { InboxItem, Request, Verdict } from "../../../shared/protocol/request.ts";
import type { MissionStatus } from "../../../shared/protocol/status.ts";
import { Client, path } from "../client.ts";
import { sendAsk } from "../commands/ask.ts";
import type { Context } from "../context.ts";
import { prompt } from "../terminal/prompt.ts";
import type { Narrator } from "./narrator.ts";
import { FORMATS, REQUEST } from "./story.ts";

type Choice = { keys: RegExp; verdict: Verdict; text: string };

const APPROVAL: Choice[] = [
  { keys: /^(y(es)?)?$/i, verdict: "approved", text: "" },
  { keys: /^no?$/i, verdict: "rejected", text: "Rejected in the demo." },
];
const RULING: Choice[] = [
  { keys: /^1?$/, verdict: "answered", text: FORMATS.cents.ruling },
  { keys: /^2$/, verdict: "answered", text: FORMATS.decimal.ruling },
];

async function choose({ kind }: Request, automatic: boolean, signal: AbortSignal): Promise<Choice> {
  const choices = kind === "ruling" ? RULING : APPROVAL;
  const menu = RULING.map(({ text }, index) => `  ${index + 1}  ${text}\n`).join("");
  if (automatic) return choices[0]!;
  for (;;) {
    const answer = await prompt(kind === "ruling" ? `${menu}  Your ruling? [1/2] ` : "  Approve? [Y/n] ", signal);
    if (answer === undefined) throw new Error("The demo ended, as it got no answer. `fleet demo --yes` answers for you.");
    const choice = choices.find(({ keys }) => keys.test(answer));
    if (choice) return choice;
  }
}

function problemOf({ sorties }: MissionStatus): string | undefined {
  const pods = sorties.flatMap(({ rounds }) => rounds.flatMap((round) => round.pods));
  return [...sorties.flatMap(({ problems }) => problems), ...pods.flatMap(({ problem }) => problem ?? [])][0];
}

/** Landing is offered once both pull requests are open, and in the order in which Fleet will land them. */
function isDue({ kind, project }: InboxItem, { sorties }: MissionStatus): boolean {
  if (kind !== "merge") return true;
  return sorties.every(({ project: each, rounds: [round] }) => round?.pullRequest && (each !== project || round.after.length === 0));
}

/** Asks for the feature and acts as the Council, until both pull requests have landed or the person rejects something. */
export async function perform(context: Context, narrator: Narrator, automatic: boolean, interrupted: AbortSignal): Promise<MissionStatus> {
  const client = new Client(context);
  const ended = new AbortController();
  const signal = AbortSignal.any([interrupted, ended.signal]);
  const news = new EventEmitter();
  const wakes = on(news, "news", { signal });
  const { mission } = await sendAsk(client, context.env, { project: "api", text: REQUEST });
  const channel = path`/channels/mission/${mission}`;

  async function listen(route: string): Promise<never> {
    for await (const item of client.lines(route, { follow: true }, signal)) news.emit("news", item);
    throw new Error("The demo's fleet stopped sending news.");
  }

  async function direct(): Promise<MissionStatus> {
    const decided = new Set<string>();
    let after = 0;
    for (; ; await wakes.next()) {
      const inbox = await client.get<InboxItem[]>("/inbox");
      const status = await client.get<MissionStatus>(path`/missions/${mission}`);
      for await (const entry of client.lines<Entry>(channel, { after })) {
        after = entry.seq;
        narrator.tell(entry);
      }
      const problem = problemOf(status);
      if (problem) throw new Error(`The demo cannot go on: ${problem}`);
      if (status.state === "landed") return status;

      const next = inbox.find((item) => !decided.has(item.id) && isDue(item, status));
      if (!next) continue;
      const request = await client.get<Request>(path`/requests/${next.id}`);
      narrator.present(request);
      const { verdict, text } = await choose(request, automatic, signal);
      await client.send("POST", path`/requests/${next.id}/decision`, { verdict, text });
      decided.add(next.id);
      narrator.confirm(verdict, text, automatic);
      if (verdict === "rejected") return status;
    }
  }

  return Promise.race([direct(), listen(channel), listen("/changes")]).finally(() => ended.abort());
}
