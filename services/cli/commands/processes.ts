import { lastSupervision, liveSupervision, runningProcesses } from "../../../shared/runtime/supervision.ts";
import type { Context } from "../context.ts";
import { endLeftovers, endProcess } from "../supervisor/ending.ts";

export async function down({ home, out }: Context): Promise<void> {
  const running = liveSupervision(home);
  if (running) await endProcess(running.supervisor, 20_000);
  // Unless another supervisor has taken the home meanwhile.
  if (!liveSupervision(home)) await endLeftovers(lastSupervision(home)?.processes);
  out.result({ stopped: Boolean(running) }, running ? "Fleet has stopped." : `Fleet was not running in ${home.root}.`);
}

export function ps({ home, out }: Context): void {
  const supervision = liveSupervision(home);
  const rows = (supervision?.processes ?? []).map(({ service, process, state, restarts, problem }) => [
    service,
    String(process?.pid ?? "-"),
    state,
    String(restarts),
    problem ?? "",
  ]);
  out.result(runningProcesses(supervision), () =>
    out.table(["SERVICE", "PID", "STATE", "RESTARTS", "LAST END"], rows, `Fleet is not running in ${home.root}. \`fleet up\` starts it.`),
  );
}
