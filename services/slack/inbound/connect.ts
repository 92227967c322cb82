import { HTTPReceiver, SocketModeReceiver } from "@slack/bolt";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import { CALL_TIMEOUT_MS, type Credentials, slackLogger } from "../api.ts";
import type { Desk } from "../desk.ts";
import { createApp } from "./app.ts";
import { prepareCatchUp } from "./catch-up.ts";

/** Over HTTP nothing says that Slack could not reach us, so missed mentions are looked for now and then. */
const HTTP_CATCH_UP_MS = 15 * 60_000;

/** Starts taking events, without waiting for Slack. Gives the function that stops it. */
export async function connect(desk: Desk, { appToken, signingSecret }: Credentials): Promise<() => unknown> {
  const { apiUrl, port } = desk.config().slack;
  const logger = slackLogger(desk.log);
  const catchUp = await prepareCatchUp(desk);

  if (appToken) {
    // The SDK stops reconnecting for good once these retries run out.
    const retryConfig = { forever: true, retries: 8, minTimeout: 250, maxTimeout: 15_000 };
    const receiver = new SocketModeReceiver({
      appToken,
      logger,
      installerOptions: { clientOptions: { slackApiUrl: apiUrl, timeout: CALL_TIMEOUT_MS, retryConfig } },
    });
    createApp(desk, receiver);
    receiver.client.on("connected", catchUp);
    receiver.start().catch((err: unknown) => desk.log.error({ err }, "Slack refused SLACK_APP_TOKEN; `fleet doctor` names the fix"));
    return () => receiver.stop();
  }

  if (!signingSecret)
    throw new Error("SLACK_BOT_TOKEN needs SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP). See docs/slack.md.");
  const receiver = new HTTPReceiver({ signingSecret, logger });
  createApp(desk, receiver);
  const server = await receiver.start(port).catch((error: unknown) => {
    throw new Error(`Cannot listen for Slack on port ${port}: ${causeOf(error)}. Set slack.port in fleet.yaml to a free one.`, {
      cause: error,
    });
  });
  catchUp();
  setInterval(catchUp, HTTP_CATCH_UP_MS).unref();
  return () => void server.close();
}
