import { z } from "zod";
import type { Finding } from "../../../shared/protocol/api.ts";
import { causeOf, isRefusal, refuse } from "../../../shared/protocol/refusal.ts";
import { addProject } from "../../../shared/runtime/add-project.ts";
import { liveSupervision, runningProcesses } from "../../../shared/runtime/supervision.ts";
import type { Api, Gateway } from "../gateway.ts";
import { bodyOf, must } from "../http.ts";

const PROBE_MS = 60_000;

/** The home itself: its processes, its projects and their health. */
export function homeRoutes(api: Api, { home, env, bus, config, clustered }: Gateway): void {
  api.get("/processes", (c) => c.json(runningProcesses(liveSupervision(home))));

  api.post("/projects", async (c) => {
    if (clustered) must(refuse("not-allowed", "Each host of a cluster has its own fleet.yaml. Add the project to all of them."));
    const project = await bodyOf(c, { source: z.string(), name: z.string().optional() });
    return c.json(must(await addProject(home, project, home.root, env)));
  });

  async function probe(project: string): Promise<Finding[]> {
    const found = await bus.calls.call("captain", "probe", { project }, { timeoutMs: PROBE_MS });
    const detail = isRefusal(found) ? found.message : `can read and push ${found.remote}, base ${found.base}`;
    return [{ name: `project ${project}`, ok: !isRefusal(found), detail }];
  }

  const checkSlack = async (): Promise<Finding[]> => must(await bus.calls.call("slack", "doctor", {}, { timeoutMs: PROBE_MS })).findings;

  api.get("/doctor", async (c) => {
    const failed = (name: string) => (error: unknown) => [{ name, ok: false, detail: causeOf(error) }];
    const checks = Object.keys(config().projects).map((project) => probe(project).catch(failed(`project ${project}`)));
    const hasSlack = clustered
      ? (await bus.calls.instances("slack")).length > 0
      : liveSupervision(home)?.processes.some(({ service }) => service === "slack");
    if (hasSlack) checks.push(checkSlack().catch(failed("slack")));
    return c.json((await Promise.all(checks)).flat());
  });
}
