import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { addProject } from "../../../shared/runtime/add-project.ts";
import type { Context } from "../context.ts";

export async function add({ home, env, out }: Context, source: string, name?: string): Promise<void> {
  if (env.FLEET_URL)
    throw new Error("FLEET_URL names a team's fleet, and this edits only the fleet.yaml here. Unset it, or edit that fleet's own file.");
  const project = await addProject(home, { source, name }, process.cwd(), env);
  if (isRefusal(project)) throw new Error(project.message);
  out.result(project, `${project.name} (${project.source}) is ${project.added ? "now" : "already"} a project in ${home.configFile}`);
}
