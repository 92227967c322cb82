import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Finding } from "../../../shared/protocol/api.ts";
import type { Config } from "../../../shared/protocol/config.ts";
import { Home } from "../../../shared/runtime/home.ts";
import { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { Supervisor } from "../supervisor/supervisor.ts";

const SLACK_MS = 60_000;

/** Only the captain service can try a project. Starting the real home would resume its missions, so an empty one runs for a moment. */
export async function checkProjects(context: Context, { projects, github }: Config): Promise<Finding[]> {
  if (Object.keys(projects).length === 0) return [];
  const sources = Object.entries(projects).map(([name, { source, base, branchPrefix }]): [string, object] => {
    const path = context.home.sourcePath(source);
    return [name, { source: existsSync(path) || /^[.~]/.test(source) ? path : source, base, branchPrefix }];
  });
  const home = new Home(mkdtempSync(join(tmpdir(), "fleet-doctor-")));
  const scratch = {
    ...context,
    home,
    env: { ...context.env, SLACK_BOT_TOKEN: undefined, FLEET_URL: undefined, FLEET_PROBE_PORT: undefined },
  };
  let supervisor: Supervisor | undefined;
  try {
    writeFileSync(home.configFile, JSON.stringify({ github, projects: Object.fromEntries(sources) }));
    supervisor = await Supervisor.claim(scratch, () => {});
    await supervisor.start();
    return await new Client(scratch).get<Finding[]>("/doctor");
  } finally {
    await supervisor?.stop();
    rmSync(home.root, { recursive: true, force: true });
  }
}

export async function checkSlack({ home, env, installDir }: Context): Promise<Finding[]> {
  if (!env.SLACK_BOT_TOKEN) return [{ name: "slack", ok: true, detail: "off, as SLACK_BOT_TOKEN is not set" }];
  const options = { env: { ...env, FLEET_HOME: home.root }, timeout: SLACK_MS };
  const { stdout } = await promisify(execFile)(process.execPath, [join(installDir, "slack.mjs"), "--doctor"], options);
  return JSON.parse(stdout) as Finding[];
}
