import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sandboxProblem } from "../../../shared/agent/checks.ts";
import type { MissionStatus } from "../../../shared/protocol/status.ts";
import { Home } from "../../../shared/runtime/home.ts";
import type { Context } from "../context.ts";
import { Supervisor } from "../supervisor/supervisor.ts";
import { Output } from "../terminal/output.ts";
import { Narrator } from "./narrator.ts";
import { perform } from "./perform.ts";
import { demoEnvironment, sampleOf, setStage } from "./stage.ts";

export interface DemoOptions {
  yes: boolean;
  json: boolean;
  installDir: string;
  env: NodeJS.ProcessEnv;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** The history of each sample repository's base branch, newest first. */
async function historiesOf(context: Context, { sorties }: MissionStatus): Promise<Record<string, string[]>> {
  const logs = sorties.map(async ({ project }) => [project, await sampleOf(context, project).lines(["log", "--format=%h %s"])] as const);
  return Object.fromEntries(await Promise.all(logs));
}

/** Runs one mission on a fleet of its own, in a temporary folder that it removes afterwards. */
export async function runDemo({ yes, json, installDir, env }: DemoOptions): Promise<void> {
  const out = new Output(env);
  out.json = json;
  const narrator = new Narrator(out);
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort();
  for (const signal of SIGNALS) process.on(signal, interrupt);
  // Other commands exit at once when their reader leaves, as with `| head`. This one has to clean up first.
  process.stdout.removeAllListeners("error").on("error", interrupt);

  const folder = await realpath(await mkdtemp(join(tmpdir(), "fleet-demo-")));
  const context: Context = { home: new Home(join(folder, "home")), env: demoEnvironment(folder, env), installDir, out };
  let supervisor: Supervisor | undefined;
  try {
    const sandbox = !(await sandboxProblem(context.env));
    const automatic = yes || !out.interactive;
    narrator.introduce(sandbox, automatic);
    await setStage(context, sandbox);
    supervisor = await Supervisor.claim(context, (news) => out.warn(news));
    await supervisor.start();
    const status = await perform(context, narrator, automatic, interrupted.signal);
    const histories = await historiesOf(context, status);
    out.result({ mission: status.id, agent: "scripted", sandbox, status, histories }, () => narrator.conclude(status, histories));
  } catch (error) {
    if (!interrupted.signal.aborted) throw error;
    narrator.say("\nThe demo was interrupted. It leaves nothing behind.");
    process.exitCode = 130;
  } finally {
    await supervisor?.stop();
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
