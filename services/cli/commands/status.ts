import type { Overview } from "../../../shared/protocol/api.ts";
import type { MissionStatus } from "../../../shared/protocol/status.ts";
import { Client, path } from "../client.ts";
import type { Context } from "../context.ts";
import { showInbox, showMission } from "../terminal/render.ts";

export async function status(context: Context, mission: string | undefined, { limit }: { limit?: string }): Promise<void> {
  const { out } = context;
  const client = new Client(context);
  if (mission !== undefined) {
    const found = await client.get<MissionStatus>(path`/missions/${mission}`);
    return out.result(found, () => showMission(out, found));
  }
  const overview = await client.get<Overview>("/overview", { limit });
  out.result(overview, () => {
    out.line(`Projects: ${overview.projects.map(({ name }) => name).join(", ") || "none; add one with `fleet project add SOURCE`"}\n`);
    const rows = overview.missions.map(({ id, state, sorties, usage, title }) => [
      id,
      state,
      sorties.map(({ project }) => project).join(","),
      `$${usage.usd.toFixed(2)}`,
      title,
    ]);
    out.table(["MISSION", "STATE", "PROJECTS", "COST", "TITLE"], rows, 'No missions yet. Start one with `fleet ask "…"`.');
    if (overview.more) out.line("There are older missions: raise --limit to see them.", "dim");
    out.line();
    showInbox(out, overview.inbox);
  });
}
