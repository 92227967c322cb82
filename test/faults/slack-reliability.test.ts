import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import getPort from "get-port";
import { describe, expect, inject, it, onTestFinished } from "vitest";
import { nextTurn, waitFor } from "../harness/fleet.ts";
import { withSlackFleet } from "../harness/slack-fleet.ts";
import { BOT, LEAD, textOf } from "../harness/slack.ts";

let slack, fleet;
const { begin, begun, propose } = withSlackFleet((started) => {
  ({ slack, fleet } = started);
  fleet.addProject("api");
});

const inThread = ({ thread }) => ({ when: ({ thread_ts }) => thread_ts === thread });
const callsFor = (method, { channel }) => slack.calls.filter((call) => call.method === method && call.args.channel === channel);
const homeJson = (path) => JSON.parse(readFileSync(join(fleet.home, path), "utf8"));

async function say({ turn }, ...texts) {
  for (const text of texts) await turn.must("post", { text });
}

async function expectInOrder(thread, texts) {
  const posts = [];
  for (const text of texts) posts.push(await slack.posted(thread, text));
  expect(slack.postsIn(thread).filter((post) => posts.includes(post))).toEqual(posts);
}

/** With NATS paused nothing can be stored, so nothing may be acknowledged. */
async function expectStoredBeforeAcknowledged() {
  const thread = await slack.mention({ text: "in api: store me first", lost: true });
  const event = slack.envelope(slack.eventsOf(thread.message).at(-1));
  const { nats } = await fleet.pids();
  process.kill(nats, "SIGSTOP");
  const answer = await slack.delivery.once("events_api", event).finally(() => process.kill(nats, "SIGCONT"));
  expect(answer).toBeUndefined();
  expect(await slack.delivery.event(event)).toBe(true);
  return begun(thread);
}

describe("input", () => {
  it("is stored before it is acknowledged", async () => {
    expect((await expectStoredBeforeAcknowledged()).turn.prompt).toContain("store me first");
  });

  it("counts once as two events, an edit and a retry after a restart", async () => {
    const thread = await begin({ text: "count me once" });
    const command = await slack.mention({ ...thread, text: "projects" });
    await slack.posted(thread, /^api$/);
    await slack.edit(thread.message, `<@${BOT}> in api: count me once, please`);
    await fleet.down();
    await fleet.up();
    await slack.connected();
    for (const { message } of [thread, command]) await slack.delivery.once("events_api", slack.envelope(slack.eventsOf(message).at(-1)), 1);
    await slack.posted(await slack.mention({ ...thread, text: "inbox" }), "Nothing waits");
    expect((await fleet.log(thread.mission)).filter(({ author }) => author.name === LEAD)).toHaveLength(1);
  });

  it("that was missed is caught up, in channels, threads and DMs", async () => {
    const old = await slack.say({ text: "an earlier topic" });
    const missed = [
      await slack.mention({ text: "projects", lost: true }),
      await slack.mention({ channel: old.channel, thread: old.thread, text: "projects", lost: true }),
      await slack.say({ channel: slack.directChannel(LEAD).id, text: "projects", lost: true }),
    ];
    slack.pageSize = 2;
    slack.inject("conversations.history", 429);
    slack.delivery.refresh();
    for (const thread of missed) await slack.posted(thread, /^api$/);
    slack.pageSize = 200;
  });
});

describe("output", () => {
  it("keeps its order and repeats nothing through unclear failures", async () => {
    const thread = await begin();
    const faults = ["late-500", 500, "reset", "internal_error", "timeout"];
    const texts = faults.map((fault) => `meets ${fault}`);
    for (const fault of faults) slack.inject("chat.postMessage", fault, { when: ({ text }) => text.endsWith(`meets ${fault}`) });
    await say(thread, ...texts, "the last");
    await expectInOrder(thread, [...texts, "the last"]);
  });

  it("honours Retry-After in one channel while others go on, and sends the card first", async () => {
    const channel = slack.addChannel("busy");
    const [chatty, planning, elsewhere] = [await begin({ channel }), await begin({ channel }), await begin()];
    const lift = slack.inject("chat.postMessage", 429, { times: Infinity, when: (args) => args.channel === channel });
    await say(chatty, "one", "two");
    await planning.turn.must("propose_plan", { plan: "One Pod." });
    await slack.shows(planning.status, "1 request");
    await propose(elsewhere);
    const limited = callsFor("chat.postMessage", { channel }).length;
    await waitFor("another attempt", () => callsFor("chat.postMessage", { channel }).length > limited);
    lift();

    const card = await slack.posted(planning, "Plan for api");
    await expectInOrder(chatty, [/one$/, /two$/]);
    expect(slack.postsIn({ channel })[2]).toBe(card);
  });

  it("fits a burst into Slack's real rate limits", async () => {
    const thread = await begin({ channel: slack.addChannel("burst") });
    slack.rateScale = 1;
    onTestFinished(() => void (slack.rateScale = 100));
    const texts = ["a", "b", "c", "d", "e"].map((letter) => `burst ${letter}`);
    await say(thread, ...texts);
    await expectInOrder(thread, texts);
  });

  it("catches up after Slack was down, even at start, with one edit for many changes", async () => {
    const thread = await begin({ channel: slack.addChannel("outage") });
    await slack.shows(thread.status, "planning");
    const { edits } = thread.status;
    const starts = () => fleet.serviceLogs().match(/"service":"slack".*"msg":"ready"/g).length;
    const before = starts();
    slack.down();
    process.kill((await fleet.pids()).slack, "SIGTERM");
    await waitFor("the service to be ready without Slack", () => starts() > before);
    const { turn } = thread;
    await turn.must("propose_plan", { plan: "One Pod." });
    await fleet.approve(await fleet.request(thread.mission, "plan"));
    await (await nextTurn(fleet, turn)).must("post", { text: "Starting now." });
    const missed = await slack.mention({ text: "projects" });
    slack.up();

    await expectInOrder(thread, [/Plan for api[^]*Approved/, "Starting now."]);
    await slack.shows(thread.status, "round 1, working");
    expect(thread.status.edits).toBe(edits + 1);
    await slack.posted(missed, /^api$/);
  });

  it("is sent once and in order by two instances, when one is killed in the middle of a post", async () => {
    slack.expectsOneInstance = false;
    const env = {
      ...fleet.env,
      FLEET_NATS_URL: `nats://127.0.0.1:${homeJson("run/supervisor.json").ports.nats}`,
      FLEET_NATS_PASSWORD: homeJson("secrets/servers.json").nats.slack,
    };
    const second = fork(join(inject("dist"), "slack.mjs"), { env, stdio: "ignore", execArgv: [] });
    onTestFinished(() => void second.kill("SIGKILL"));
    await once(second, "message");
    await slack.connected(2);
    const thread = await begin({ channel: slack.addChannel("pair") });
    const texts = Array.from({ length: 12 }, (_, index) => `post ${index}.`);
    await say(thread, ...texts);
    await expectInOrder(thread, texts);

    const { slack: first } = await fleet.pids();
    slack.inject("chat.postMessage", "timeout", inThread(thread));
    const card = await propose(thread);
    process.kill(first, "SIGKILL");
    second.kill("SIGKILL");
    await say(thread, "after the kill");
    await slack.posted(thread, "after the kill");
    await slack.click({ on: card, button: "Approve" });
    await slack.shows(card, "*Approved*");
  });
});

it("works over signed HTTP, and refuses a wrong or old signature", async () => {
  const port = await getPort();
  await fleet.down();
  delete fleet.env.SLACK_APP_TOKEN;
  Object.assign(fleet.env, slack.deliverTo(port));
  fleet.configure((config) => (config.slack.port = port));
  await fleet.up();

  const challenge = { type: "url_verification", challenge: "echo" };
  expect(await slack.delivery.once("events_api", challenge)).toEqual({ challenge: "echo" });
  for (const spoilt of [{ secret: "another" }, { at: Date.now() - 6 * 60_000 }]) {
    expect((await slack.delivery.post("events_api", challenge, spoilt)).status).toBe(401);
  }
  const card = await propose(await expectStoredBeforeAcknowledged());
  await slack.click({ on: card, button: "Reject" });
  await slack.submit({ text: "Not today." });
  await slack.shows(card, "Not today.");
  await slack.command({ text: "projects" });
  expect(textOf(await slack.whispered(LEAD, "api"))).toBe("api");
});
