import type { AuditEvent } from "../../../shared/protocol/api.ts";
import type { InboxItem, Request, Verdict } from "../../../shared/protocol/request.ts";
import { Client, path } from "../client.ts";
import type { Context } from "../context.ts";
import { showInbox, showRequest, takesAnswer } from "../terminal/render.ts";
import { when } from "../terminal/text.ts";

export async function inbox(context: Context): Promise<void> {
  const items = await new Client(context).get<InboxItem[]>("/inbox");
  context.out.result(items, () => showInbox(context.out, items));
}

export async function show(context: Context, id: string): Promise<void> {
  const { out } = context;
  const request = await new Client(context).get<Request>(path`/requests/${id}`);
  out.result(request, () => {
    showRequest(out, request);
    const next = takesAnswer(request)
      ? `fleet answer ${request.id} TEXT`
      : `fleet approve ${request.id}, or fleet reject ${request.id} --reason R`;
    if (request.state === "open") out.line(`\n${next}`, "dim");
  });
}

export async function decide(context: Context, id: string, verdict: Verdict, text = ""): Promise<void> {
  const request = await new Client(context).send<Request>("POST", path`/requests/${id}/decision`, { verdict, text });
  context.out.result(request, `The ${request.kind} request ${request.id} for ${request.project} is ${verdict}.`);
}

export async function audit(context: Context, mission?: string): Promise<void> {
  const events = await new Client(context).get<AuditEvent[]>("/audit", { mission });
  const rows = events.map((each) => [
    when(each.at),
    each.request,
    each.kind,
    each.project,
    each.event,
    each.who,
    each.surface ?? "-",
    each.revision.slice(0, 12),
  ]);
  const header = ["WHEN", "REQUEST", "KIND", "PROJECT", "EVENT", "WHO", "SURFACE", "REVISION"];
  context.out.result(events, () => context.out.table(header, rows, "Nothing has been requested yet."));
}
