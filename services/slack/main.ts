import { pino } from "pino";
import { readConfig } from "../../shared/runtime/config-file.ts";
import { Home } from "../../shared/runtime/home.ts";
import { Secrets } from "../../shared/runtime/secrets.ts";
import { runService, type Runtime } from "../../shared/runtime/service.ts";
import { type Credentials, slackClient } from "./api.ts";
import type { Desk } from "./desk.ts";
import { diagnose } from "./doctor.ts";
import { followFleet } from "./follow/follow.ts";
import { handleInput } from "./inbound/app.ts";
import { connect } from "./inbound/connect.ts";
import { Outbox } from "./outbound/outbox.ts";
import { send } from "./outbound/send.ts";
import { Memory } from "./records.ts";
import { Workspace } from "./workspace.ts";

const credentials: Credentials = {
  botToken: process.env.SLACK_BOT_TOKEN?.trim() ?? "",
  appToken: process.env.SLACK_APP_TOKEN?.trim(),
  signingSecret: process.env.SLACK_SIGNING_SECRET?.trim(),
};

async function start(runtime: Runtime): Promise<void> {
  const { bus, config, log } = runtime;
  const { botToken } = credentials;
  if (!botToken) throw new Error("SLACK_BOT_TOKEN is not set. See docs/slack.md.");

  const client = slackClient(runtime, botToken);
  const memory = new Memory(bus);
  const outbox = new Outbox(bus, memory);
  const desk: Desk = { bus, config, log, client, botToken, workspace: new Workspace(client), memory, outbox };

  await bus.calls.serve("slack", runtime.instance, {
    doctor: async () => ({ findings: await diagnose(runtime, credentials) }),
    rebuild: async ({ view, key }) => {
      await Promise.all([memory.rebuild(view, key), outbox.rebuild(view, key)]);
      return {};
    },
  });
  await outbox.start((channel, job, claimEnds) => send(desk, channel, job, claimEnds));
  runtime.onShutdown(() => outbox.stop());
  await followFleet(desk);
  await handleInput(desk);
  runtime.onShutdown(await connect(desk, credentials));
}

/** `fleet doctor` runs this, so that it can check Slack while the fleet is down. */
async function printFindings(): Promise<void> {
  const config = readConfig(Home.from(process.env).configFile);
  console.log(JSON.stringify(await diagnose({ config: () => config, log: pino({ enabled: false }), secrets: new Secrets() }, credentials)));
}

await (process.argv.includes("--doctor") ? printFindings() : runService("slack", process.env, start));
