import openInBrowser from "open";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import { Client } from "../client.ts";
import type { Context } from "../context.ts";

/** The link holds a code that works once. The home's token stays out of it, and so out of the browser's command line and history. */
export async function open(context: Context, mission: string | undefined, { print = false }: { print?: boolean }): Promise<void> {
  const { out } = context;
  const link = await new Client(context).send<{ url: string; minutes: number }>("POST", "/console/links", { mission });
  out.result(link, link.url);
  if (print || out.json) return;
  out.line(`Opening the console. If no browser appears, use this link: it works once, within ${link.minutes} minutes.`, "dim");
  await openInBrowser(link.url).catch((error: unknown) => out.warn(`No browser could be started: ${causeOf(error)}`));
}
