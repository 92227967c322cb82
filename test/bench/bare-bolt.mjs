// The baseline of an acknowledgement: a Bolt app that stores nothing.
import { App } from "@slack/bolt";

const [slackApiUrl, token, appToken] = process.argv.slice(2);
const app = new App({ token, appToken, socketMode: true, clientOptions: { slackApiUrl }, logLevel: "error" });
app.event("app_mention", async () => {});
await app.start();
process.send("ready");
