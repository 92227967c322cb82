import { EventEmitter, on } from "node:events";
import type { Entry } from "../../../shared/protocol/entry.ts";
import type { InboxItem, Request, Verdict } from "../../../shared/protocol/request.ts";
import type { MissionState, MissionStatus } from "../../../shared/protocol/status.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import { channelRoute, Client, path, RefusedError } from "../client.ts";
import type { Context } from "../context.ts";
import { prompt } from "../terminal/prompt.ts";
import { showEntry, showMission, showRequest, takesAnswer } from "../terminal/render.ts";
import { decide } from "./requests.ts";

const SECOND_LOOK_MS = 250;
const AT_REST: MissionState[] = ["landed", "finished", "archived", "stopped"];

/** Undefined leaves the request open. There is no default, so that a stray Enter decides nothing. */
async function askVerdict(request: Request, signal: AbortSignal): Promise<[Verdict, string] | undefined> {
  if (takesAnswer(request)) {
    const answer = await prompt("\nYour answer (nothing leaves it open): ", signal);
    return answer ? ["answered", answer] : undefined;
  }
  for (;;) {
    const choice = (await prompt("\n[a]pprove, [r]eject or [l]ater? ", signal)) ?? "later";
    if (/^l(ater)?$/i.test(choice)) return undefined;
    if (/^(a(pprove)?|y(es)?)$/i.test(choice)) return ["approved", ""];
    const reason = /^(r(eject)?|no?)$/i.test(choice) && (await prompt("Reason: ", signal));
    if (reason) return ["rejected", reason];
  }
}

/** Shows a mission's entries from `since` on, and offers each of its decisions, until it comes to rest. */
export async function followMission(context: Context, mission: string, since: number): Promise<void> {
  const { out } = context;
  const client = new Client(context);
  const ended = new AbortController();
  const news = new EventEmitter();
  const wakes = on(news, "news");
  const offered = new Map<string, AbortController>();
  let after = 0;
  let due = false;
  const wake = (): void => {
    if (!due) news.emit("news");
    due = true;
  };
  // News can overtake what is stored, so each is followed by a second look.
  const again = setTimeout(wake, SECOND_LOOK_MS).unref();
  const ring = (): void => {
    wake();
    again.refresh();
  };

  async function listen(): Promise<void> {
    const entries = async (): Promise<void> => {
      for await (const entry of client.lines<Entry>(channelRoute({ mission }), { follow: true }, ended.signal)) {
        if (entry.at >= since) ring();
      }
    };
    const changes = async (): Promise<void> => {
      for await (const { view, state } of client.lines<{ view: string; state?: Partial<Request> }>("/changes", {}, ended.signal)) {
        // Decided on another surface while the question is on the screen.
        if (view === "request" && state?.state !== "open") offered.get(state?.id ?? "")?.abort();
        if (view === "ready" || state?.mission === mission) ring();
      }
    };
    await Promise.all([entries(), changes()]);
  }

  async function offer({ id }: InboxItem): Promise<void> {
    const settled = new AbortController();
    offered.set(id, settled);
    const request = await client.get<Request>(path`/requests/${id}`);
    if (request.state !== "open") return;
    out.line();
    showRequest(out, request);
    const verdict = await askVerdict(request, AbortSignal.any([settled.signal, ended.signal]));
    if (!verdict) return out.line(settled.signal.aborted ? "This was settled elsewhere." : `Left open: fleet show ${id}`, "dim");
    await decide(context, id, ...verdict).catch((error: unknown) => {
      if (!(error instanceof RefusedError)) throw error;
      out.warn(error.message);
    });
  }

  /** Until a project is chosen, what the Operator says is a question. Gives whether the mission goes on. */
  async function answerOperator(): Promise<boolean> {
    const { members } = await client.get<MissionStatus>(path`/missions/${mission}`);
    if (members.some(({ role }) => role === "captain")) return true;
    const text = await prompt("\nYour reply (nothing leaves it for later): ", ended.signal);
    if (text) await client.send("POST", "/missions", { id: randomId(), mission, text });
    else out.line(`Reply with \`fleet ask --mission ${mission} TEXT\`.`, "dim");
    return Boolean(text);
  }

  async function show(): Promise<void> {
    while (!(await wakes.next()).done) {
      due = false;
      let latest: Entry | undefined;
      const status = await client.get<MissionStatus>(path`/missions/${mission}`);
      for await (const entry of client.lines<Entry>(channelRoute({ mission }), { after })) {
        after = entry.seq;
        // A plan is shown with its request.
        if (entry.at >= since && entry.kind !== "plan") showEntry(out, (latest = entry));
      }
      if (latest?.kind === "answer" && latest.author.role === "operator") {
        // Fleet's own code has answered a question about status, and nobody else will speak.
        if (latest.author.name === "fleet" || !(await answerOperator())) return;
      }
      // A follow-up finds the mission at rest until its Captain has heard it.
      const busy = status.sorties.some(({ captain }) => captain === "busy" || captain === "queued");
      if (AT_REST.includes(status.state) && status.changedAt >= since && !busy) {
        out.line();
        return showMission(out, status);
      }
      for (const item of await client.get<InboxItem[]>("/inbox")) if (item.mission === mission && !offered.has(item.id)) await offer(item);
    }
  }

  out.line("Ctrl-C stops following; the mission goes on.", "dim");
  await Promise.race([listen(), show()]).finally(() => ended.abort());
}
