import type { KeptCheckout } from "../../../shared/protocol/calls.ts";
import type { Channel, Entry } from "../../../shared/protocol/entry.ts";
import type { TranscriptLine } from "../../../shared/protocol/turn.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import { channelRoute, Client, path } from "../client.ts";
import type { Context } from "../context.ts";
import { showEntry } from "../terminal/render.ts";
import { indent, when } from "../terminal/text.ts";

export async function log(
  context: Context,
  mission: string | undefined,
  { project, arbitration, follow }: { project?: string; arbitration?: string; follow?: boolean },
): Promise<void> {
  for await (const entry of new Client(context).lines<Entry>(channelRoute({ mission, project, arbitration }), { follow })) {
    context.out.result(entry, () => showEntry(context.out, entry));
  }
}

export async function post(
  context: Context,
  text: string,
  { mission, project, to }: { mission?: string; project?: string; to?: string },
): Promise<void> {
  if (mission === undefined && project === undefined) throw new Error("Say where to post, with --mission or --project.");
  const route = channelRoute(project === undefined ? { mission } : { project });
  const body = { id: randomId(), text, to, mission: project === undefined ? undefined : mission };
  const posted = await new Client(context).send<{ seq: number; channel: Channel }>("POST", route, body);
  context.out.result(posted, `Posted to ${posted.channel.id} as entry ${posted.seq}.`);
}

const DONE = {
  stop: "Stopped. A follow-up with `fleet ask --mission` resumes the work.",
  archive: "Archived. Branches and transcripts are kept.",
  join: "You are a member of the mission.",
  leave: "You have left the mission. It goes on without you.",
};

export async function act(context: Context, action: keyof typeof DONE, mission: string, options: object = {}): Promise<void> {
  context.out.result(await new Client(context).send("POST", path`/missions/${mission}/${action}`, options), DONE[action]);
}

export async function transcript(context: Context, mission: string, query: { agent?: string; follow?: boolean }): Promise<void> {
  const { out } = context;
  for await (const line of new Client(context).lines<TranscriptLine>(path`/missions/${mission}/transcript`, query)) {
    out.result(line, () => {
      out.line(`${when(line.at)} ${line.kind}`, "bold");
      out.line(indent(line.text));
    });
  }
}

export async function diff(context: Context, mission: string, query: { project?: string; round?: string; pod?: string }): Promise<void> {
  const { out } = context;
  const patches = await new Client(context).get<{ project: string; patch: string; truncated: boolean }[]>(
    path`/missions/${mission}/diff`,
    query,
  );
  out.result(patches, () => {
    for (const { project, patch, truncated } of patches) {
      if (patches.length > 1) out.line(`# ${project}`, "bold");
      for (const line of patch ? patch.replace(/\n$/, "").split("\n") : []) {
        out.line(line.replace(/\r$/, ""), line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : undefined);
      }
      if (truncated) out.warn(`The patch of ${project} is cut short. The branch in \`fleet status\` has all of it.`);
    }
  });
}

export async function gc(context: Context, { remove = false }: { remove?: boolean }): Promise<void> {
  const { out } = context;
  const kept = await new Client(context).send<KeptCheckout[]>("POST", "/gc", { remove });
  const rows = kept.map(({ mission, project, pod, reason, savedTo, worktree }) => [mission, project, pod, savedTo ?? worktree, reason]);
  out.result(kept, () => {
    out.table(["MISSION", "PROJECT", "POD", remove ? "SAVED TO" : "CHECKOUT", "KEPT BECAUSE"], rows, "No checkout has been kept.");
    if (kept.length > 0 && !remove) out.line("`fleet gc --remove` saves each to a ref, then removes it.", "dim");
  });
  const left = remove ? kept.filter(({ savedTo }) => !savedTo) : [];
  if (left.length > 0) throw new Error(left.map(({ worktree, reason }) => `${worktree} was not removed: ${reason}`).join("\n"));
}
