import { isRefusal } from "../../../shared/protocol/refusal.ts";
import { addProject } from "../../../shared/runtime/add-project.ts";
import type { Context } from "../context.ts";

export async function add({ home, env, out }: Context, source: string, name?: string): Promise<void> {
  const project = await addProject(home, { source, name }, process.cwd(), env);
  if (isRefusal(project)) throw new Error(project.message);
  out.result(project, `${project.name} (${project.source}) is ${project.added ? "now" : "already"} a project in ${home.configFile}`);
}
