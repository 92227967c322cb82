import type { Finding } from "../../../shared/protocol/api.ts";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import { readConfig } from "../../../shared/runtime/config-file.ts";
import { liveSupervision } from "../../../shared/runtime/supervision.ts";
import { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { checkAgents, checkGit, checkSandbox, checkServers } from "../setup/machine-checks.ts";
import { checkProjects, checkSlack } from "../setup/offline-checks.ts";
import { indent } from "../terminal/text.ts";

/** A check that cannot be made is a finding too. */
const attempt = async (name: string, check: () => Promise<Finding[]> | Finding[]): Promise<Finding[]> => {
  try {
    return await check();
  } catch (error) {
    return [{ name, ok: false, detail: causeOf(error) }];
  }
};

const askGateway = (context: Context): Promise<Finding[]> => attempt("gateway", () => new Client(context).get<Finding[]>("/doctor"));

async function checkHome(context: Context): Promise<Finding[]> {
  const { home, env } = context;
  const config = readConfig(home.configFile);
  const projects = Object.keys(config.projects).length;
  const running = liveSupervision(home);
  const away = (running?.processes ?? []).filter(({ state }) => state !== "running");
  const found = await Promise.all([
    checkSandbox(config, env),
    checkAgents({ home, config, env }),
    ...(running ? [askGateway(context)] : []),
    // One host of a cluster may be meant to reach neither.
    ...(running || env.FLEET_NATS_URL
      ? []
      : [attempt("projects", () => checkProjects(context, config)), attempt("slack", () => checkSlack(context))]),
  ]);
  return [
    {
      name: "fleet.yaml",
      ok: true,
      detail: `${home.configFile}; ${projects ? `projects: ${projects}` : "no project yet: run `fleet init`"}`,
    },
    ...away.map(({ service, state, problem }) => ({
      name: service,
      ok: false,
      detail: `It is ${state}${problem ? `: ${problem}` : ""}. See ${home.path("logs", `${service}.log`)}`,
    })),
    ...found.flat(),
  ];
}

export async function doctor(context: Context): Promise<void> {
  const { env, out } = context;
  const checks = env.FLEET_URL
    ? [askGateway(context)]
    : [
        attempt("git", () => checkGit(env)),
        ...(env.FLEET_NATS_URL ? [] : [attempt("servers", () => checkServers(env))]),
        attempt("fleet.yaml", () => checkHome(context)),
      ];
  const findings = (await Promise.all(checks)).flat();
  out.result(findings, () => {
    for (const { name, ok, detail } of findings) {
      out.line(`${ok ? "ok  " : "FAIL"}  ${name}: ${indent(detail, "      ").trimStart()}`, ok ? undefined : "red");
    }
  });
  const failed = findings.filter(({ ok }) => !ok);
  // A person who sees both streams has just read the details.
  const causes = failed.map(({ name, detail }) => (process.stdout.isTTY ? name : `\n${indent(`${name}: ${detail}`)}`));
  if (failed.length > 0) throw new Error(`To mend: ${causes.join(process.stdout.isTTY ? ", " : "")}`);
}
