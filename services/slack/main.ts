import { runService } from "../../shared/runtime/service.ts";
import { slackClient } from "./api.ts";
import type { Desk } from "./desk.ts";
import { diagnose } from "./doctor.ts";
import { followFleet } from "./follow/follow.ts";
import { handleInput } from "./inbound/app.ts";
import { connect } from "./inbound/connect.ts";
import { Outbox } from "./outbound/outbox.ts";
import { send } from "./outbound/send.ts";
import { Memory } from "./records.ts";
import { Workspace } from "./workspace.ts";

await runService("slack", process.env, async (runtime) => {
  const { bus, config, log } = runtime;
  const [botToken, appToken, signingSecret] = ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET"].map((name) =>
    process.env[name]?.trim(),
  );
  if (!botToken) throw new Error("SLACK_BOT_TOKEN is not set. See docs/slack.md.");

  const client = slackClient(runtime, botToken);
  const memory = new Memory(bus);
  const outbox = new Outbox(bus, memory);
  const desk: Desk = { bus, config, log, client, botToken, workspace: new Workspace(client), memory, outbox };

  await bus.calls.serve("slack", runtime.instance, {
    doctor: async () => ({ findings: await diagnose(desk, appToken ? slackClient(runtime, appToken) : undefined) }),
    rebuild: async ({ view, key }) => {
      await Promise.all([memory.rebuild(view, key), outbox.rebuild(view, key)]);
      return {};
    },
  });
  await outbox.start((channel, job, claimEnds) => send(desk, channel, job, claimEnds));
  runtime.onShutdown(() => outbox.stop());
  await followFleet(desk);
  await handleInput(desk);
  runtime.onShutdown(await connect(desk, { appToken, signingSecret }));
});
