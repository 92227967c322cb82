import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import { isAlive, liveSupervision } from "../../../shared/runtime/supervision.ts";
import type { Context } from "../context.ts";

type Outcome = { alreadyRunning: boolean } | { failed: string };

function sayUp({ home, out }: Context, alreadyRunning: boolean, howToStop: string): void {
  const supervision = liveSupervision(home);
  if (!supervision) throw new Error(`Fleet stopped as soon as it had started. See the logs in ${home.path("logs")}`);
  const { supervisor, ports, processes } = supervision;
  const slack = processes.some(({ service }) => service === "slack");
  out.result({ home: home.root, pid: supervisor.pid, gateway: `http://127.0.0.1:${ports.gateway}`, alreadyRunning }, () => {
    out.line(`Fleet is ${alreadyRunning ? "already " : ""}running in ${home.root}. ${howToStop} stops it.`);
    out.line("`fleet open` shows the console.", "dim");
    if (!slack) out.line("Slack is off, as SLACK_BOT_TOKEN was not set. Ask with `fleet ask`, and decide with `fleet inbox`.", "dim");
  });
}

/** Runs the home's processes until a signal comes. */
async function supervise(context: Context, onReady: () => void): Promise<void> {
  const stopped = new Promise<false>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve(false));
  });
  const { Supervisor } = await import("../supervisor/supervisor.ts");
  const supervisor = await Supervisor.claim(context, (news) => context.out.warn(news));
  try {
    if (await Promise.race([stopped, supervisor.start().then(() => true)])) onReady();
    await stopped;
  } finally {
    await supervisor.stop();
  }
}

/** The detached supervisor, which tells `fleet up --detach` how its start went. */
export async function superviseDetached(context: Context): Promise<void> {
  const tell = (outcome: Outcome): void => void process.send?.(outcome, undefined, undefined, () => {});
  const { AlreadyRunningError } = await import("../supervisor/supervisor.ts");
  try {
    await supervise(context, () => tell({ alreadyRunning: false }));
  } catch (error) {
    if (!(error instanceof AlreadyRunningError)) return tell({ failed: causeOf(error) });
    while (isAlive(error.holder) && !liveSupervision(context.home)?.ready) await delay(20);
    if (isAlive(error.holder)) tell({ alreadyRunning: true });
    else await superviseDetached(context);
  }
}

export async function up(context: Context, { detach }: { detach?: boolean }): Promise<void> {
  if (context.env.FLEET_URL) context.out.warn("FLEET_URL is set, so commands in this environment go to that URL and need FLEET_TOKEN.");
  if (!detach) return supervise(context, () => sayUp(context, false, "Ctrl-C"));
  const { home, env, installDir } = context;
  const child = spawn(process.execPath, [join(installDir, "fleet.mjs"), "supervise"], {
    cwd: "/",
    env: { ...env, FLEET_HOME: home.root },
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const outcome = await new Promise<Outcome>((resolve, reject) => {
    child.once("message", resolve).once("error", reject);
    child.once("disconnect", () => resolve({ failed: `Fleet was stopped before it was ready. See the logs in ${home.path("logs")}` }));
  });
  if (child.connected) child.disconnect();
  if ("failed" in outcome) throw new Error(outcome.failed);
  if (!outcome.alreadyRunning) child.unref();
  sayUp(context, outcome.alreadyRunning, "`fleet down`");
}
