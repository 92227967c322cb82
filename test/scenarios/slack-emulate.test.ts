// A second opinion on the shape of Fleet's calls: `emulate` is a Slack emulator written by others. It sends no events, so those are ours.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { createEmulator } from "emulate";
import getPort from "get-port";
import { expect, it, onTestFinished } from "vitest";
import { startFleet, waitFor } from "../harness/fleet.ts";
import { buttonsOf } from "../harness/slack-blocks.ts";
import { Delivery } from "../harness/slack-delivery.ts";
import { METHODS } from "../harness/slack-methods.ts";
import { MANIFEST, TOKENS } from "../harness/slack-server.ts";

const LEAD_TOKEN = "xoxp-stand-in-lead";

it("has every outgoing call accepted by emulate, with only the manifest's scopes", async () => {
  const scopes = MANIFEST.oauth_config.scopes.bot;
  const tokens = [
    { token: TOKENS.bot, user: "operator", scopes },
    { token: LEAD_TOKEN, user: "lead", scopes: [...scopes, "channels:join"] },
  ];
  const users = ["operator", "lead", "absent"].map((name) => ({ name }));
  const emulator = await createEmulator({
    service: "slack",
    port: await getPort(),
    seed: { slack: { users, tokens, strict_scopes: true } },
  });
  onTestFinished(() => emulator.close());
  const call = async (method, body, token = LEAD_TOKEN) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/x-www-form-urlencoded" };
    return (await fetch(`${emulator.url}/api/${method}`, { method: "POST", headers, body: new URLSearchParams(body) })).json();
  };

  const calls = [];
  const recorder = createServer(async (request, response) => {
    const method = request.url.split("/").at(-1);
    const body = await readText(request);
    const answer = await call(method, body, TOKENS.bot);
    calls.push({ method, args: Object.fromEntries(new URLSearchParams(body)), answer });
    response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
  });
  await once(recorder.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void recorder.close());
  const seen = (method, text = "") =>
    waitFor(`${method} ${text}`, () => calls.find((each) => each.method === method && JSON.stringify(each.args).includes(text)));

  const { members } = await call("users.list", {});
  const [bot, lead, absent] = users.map(({ name }) => members.find((member) => member.name === name).id);
  const channel = (await call("conversations.create", { name: "work" })).channel.id;
  await call("conversations.invite", { channel, users: bot });
  const port = await getPort();
  const delivery = Object.assign(new Delivery(recorder, TOKENS.signing, () => false), {
    requestUrl: `http://127.0.0.1:${port}/slack/events`,
  });
  const fleet = await startFleet({
    config: { council: [lead, absent], slack: { apiUrl: `http://127.0.0.1:${recorder.address().port}/api/`, port } },
    env: { SLACK_BOT_TOKEN: TOKENS.bot, SLACK_SIGNING_SECRET: TOKENS.signing },
  });
  for (const name of ["api", "web"]) fleet.addProject(name);
  const emit = (event) => delivery.event({ type: "event_callback", event });
  const click = async (value, label, blocks, more) => {
    const { trigger_id } = await call("views.generateTriggerId", { user_id: lead }, TOKENS.bot);
    const actions = [{ ...buttonsOf({ blocks }).find(({ text }) => text.text === label), value }];
    await delivery.once("interactive", {
      type: "block_actions",
      team: { id: "T" },
      user: { id: lead },
      channel: { id: channel },
      trigger_id,
      actions,
      ...more,
    });
  };

  const { ts: thread_ts } = await call("chat.postMessage", { channel, text: "Checkout fails." });
  const text = `<@${bot}> in api and web: fix it`;
  await emit({
    type: "app_mention",
    channel,
    user: lead,
    text,
    thread_ts,
    ts: (await call("chat.postMessage", { channel, thread_ts, text })).ts,
  });
  const [api, web] = await Promise.all(["api", "web"].map((project) => fleet.captain(undefined, project).turn()));
  expect(api.prompt).toContain("Checkout fails.");

  await api.must("propose_plan", { plan: "One Pod." });
  const blocks = JSON.parse((await seen("chat.postMessage", "Plan for api")).args.blocks);
  const { id } = await fleet.request(api.mission, "plan");
  await click(id, "Reject", blocks);
  const { view } = (await seen("views.open")).answer;
  await click(id, "Approve", blocks, { view });
  await seen("views.update");
  await click(id, "Approve", blocks);
  await emit({ type: "app_home_opened", user: lead, tab: "home" });

  const { arbitration } = await api.must("open_arbitration", { with: ["web"], question: "Which status?", position: "503" });
  await web.must("state_position", { arbitration, stance: "yield", text: "Agreed." });

  for (const method of Object.keys(METHODS).filter((name) => name !== "apps.connections.open")) await seen(method);
  expect(calls.filter(({ answer }) => !answer.ok)).toEqual([]);
});
