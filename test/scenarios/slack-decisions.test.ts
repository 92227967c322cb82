import { describe, expect, it } from "vitest";
import { deliver, mergePod, nextTurn, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { withSlackFleet } from "../harness/slack-fleet.ts";
import { buttonsOf, DEVELOPER, LEAD, pingsOf, textOf } from "../harness/slack.ts";

const OWNER = "U0OWNER";

let slack, fleet;
const { begin, propose } = withSlackFleet(
  (started) => {
    ({ slack, fleet } = started);
    slack.addUser(OWNER);
    for (const name of ["api", "web"]) fleet.addProject(name);
  },
  () => ({ config: { pollSeconds: 0.5 } }),
);

const labels = (card) => buttonsOf(card).map(({ text }) => text.text);
const directTo = (user) => ({ channel: slack.directChannel(user).id });

describe("a plan card", () => {
  it("is decided only by the Council's click, and only once", async () => {
    const thread = await begin();
    const card = await propose(thread);
    const asPosted = structuredClone(card);
    for (const button of ["Approve", "Reject"]) {
      await slack.click({ user: DEVELOPER, on: card, button });
      await slack.whispered(DEVELOPER, "Only the Council of api");
    }
    await slack.mention({ ...thread, text: "approved" });
    const turn = await nextTurn(fleet, thread.turn, "approved");
    expect(await turn.call("spawn_agent", { name: "early", brief: "Start." })).toMatchObject({ refused: "plan-not-approved" });

    await Promise.all([slack.click({ on: asPosted, button: "Approve" }), slack.click({ on: asPosted, button: "Approve" })]);
    await slack.whispered(LEAD, "already approved");
    expect((await fleet.log(thread.mission)).filter(({ text }) => text.startsWith("Approved the plan"))).toHaveLength(1);
  });

  it("takes a rejection's reason in a modal, also after a trigger has expired", async () => {
    const thread = await begin();
    const card = await propose(thread);
    slack.triggerMs = -1;
    await slack.click({ on: card, button: "Reject" });
    await slack.whispered(LEAD, "press the button again");
    slack.triggerMs = 3000;

    await slack.click({ on: card, button: "Reject" });
    expect(await slack.submit({ text: " " })).toMatchObject({ response_action: "errors" });
    await slack.submit({ text: "Use the existing router." });
    await nextTurn(fleet, thread.turn, "Use the existing router.");
    await slack.shows(card, /Rejected\* by <@U0LEAD>.*\n> Use the existing router/);
  });

  it("says why it lapsed, and shows a decision made elsewhere", async () => {
    const thread = await begin();
    const first = await propose(thread);
    const stale = structuredClone(first);
    const second = await propose(thread, "Two Pods.");
    await slack.shows(first, /Lapsed.*: .*plan/);
    await slack.click({ on: stale, button: "Approve" });
    await slack.whispered(LEAD, /lapsed: .*plan/);

    await fleet.approve(await fleet.request(thread.mission, "plan"));
    await slack.shows(second, /Approved\* by .* on the command line/);
    expect([...labels(first), ...labels(second)]).toEqual([]);
  });

  it("lets 50,000 characters be read in full, and approved at the end", async () => {
    const steps = Array.from({ length: 500 }, (_, index) => `Step ${index}: ${"check the route, ".repeat(5)}then stop.`);
    const plan = steps.join("\n\n");
    expect(plan.length).toBeGreaterThan(50_000);
    const card = await propose(await begin(), plan);

    await slack.click({ on: card, button: "Read in full" });
    let read = "";
    let page;
    for (let number = 1; !page || labels(page).includes("Next"); number++) {
      if (page) await slack.click({ on: page, button: "Next" });
      page = await slack.modal(LEAD, `Page ${number} of`);
      read += textOf(page);
    }
    expect(steps.filter((step) => !read.includes(step))).toEqual([]);
    await slack.click({ on: page, button: "Approve" });
    await slack.modal(LEAD, "*Approved*");
    await slack.shows(card, "*Approved*");
  });

  it("reaches a Council that cannot see the thread: in the project's channel, or by DM", async () => {
    const absent = slack.addUser("U0ABSENT");
    const channel = slack.addChannel("billing", { members: [OWNER] });
    fleet.addProject("billing", { channel, council: [OWNER, absent] });
    const thread = await begin({ project: "billing" });
    await slack.posted({ channel }, "Request");
    const inThread = await propose(thread);
    const inChannel = await slack.posted({ channel }, "Plan for billing");
    const byDm = await slack.posted(directTo(absent), "Plan for billing");
    expect(pingsOf(inChannel)).toEqual([OWNER]);

    await slack.click({ user: LEAD, on: inThread, button: "Approve" });
    await slack.whispered(LEAD, "Only the Council of billing");
    await slack.click({ user: absent, on: byDm, button: "Approve" });
    for (const card of [inThread, inChannel, byDm]) await slack.shows(card, `*Approved* by <@${absent}>`);

    await propose(await begin({ project: "billing", channel: slack.addChannel("secret", { members: [LEAD], is_private: true }) }));
    for (const user of [OWNER, absent]) await slack.posted(directTo(user), "Waiting for");
  });

  it("comes by DM for a mission from the command line, where a reply is a follow-up", async () => {
    const turn = await toFirstTurn(fleet, "api");
    await turn.must("propose_plan", { plan: "One Pod." });
    const card = await slack.posted(directTo(LEAD), "Plan for api");
    const thread = await slack.say({ channel: card.channel, thread: card.ts, text: "why only one?" });
    await nextTurn(fleet, turn, "why only one?");
    await slack.posted(thread, turn.mission);
  });

  it("comes by DM when Slack refuses it in the thread", async () => {
    const thread = await begin();
    slack.inject("chat.postMessage", "restricted_action", { times: Infinity, when: ({ thread_ts }) => thread_ts === thread.thread });
    await thread.turn.must("propose_plan", { plan: "One Pod." });
    await slack.posted(directTo(LEAD), "Plan for api");
  });

  it("waits, with one reminder, and is listed in App Home", async () => {
    fleet.configure((config) => (config.slack.reminderMinutes = 0.005));
    const thread = await begin({ user: DEVELOPER, text: "trim the logs" });
    await propose(thread);
    expect(pingsOf(await slack.posted(thread, "Still waiting"))).toEqual([LEAD]);
    fleet.configure((config) => delete config.slack.reminderMinutes);

    expect(textOf(await slack.openHome(DEVELOPER))).toMatch(/Nothing waits on you[^]*Your missions[^]*trim the logs[^]*\|Thread>/);
    const home = await slack.openHome(LEAD);
    const row = home.blocks.find((block) => textOf({ blocks: [block] }).includes("trim the logs"));
    await slack.click({ on: { ...home, blocks: [row] }, button: "Review" });
    await slack.click({ on: await slack.modal(LEAD, "trim the logs"), button: "Approve with a note" });
    await slack.submit({ text: "Keep errors." });
    await nextTurn(fleet, thread.turn, "Keep errors.");
    await waitFor("App Home to drop the request", () => !textOf(slack.homes.get(LEAD)).includes("trim the logs"));
  });
});

it("takes the answer to a question in a modal", async () => {
  const thread = await begin();
  await thread.turn.must("ask_council", { question: "Which port?" });
  const card = await slack.posted(thread, "Question for api");
  expect(labels(card)).toEqual(["Answer"]);
  await slack.click({ on: card, button: "Answer" });
  await slack.submit({ text: "8080" });
  await nextTurn(fleet, thread.turn, "8080");
});

it("shows on a second merge card what changed since the last review", async () => {
  const thread = await begin();
  await slack.click({ on: await propose(thread), button: "Approve" });
  await deliver(fleet, await mergePod(fleet, await nextTurn(fleet, thread.turn), "first"));
  await slack.posted(thread, "Delivered");
  await slack.click({ on: await slack.posted(thread, "Merge for api"), button: "Reject" });
  await slack.submit({ text: "Add a second file." });

  const turn = await fleet.captain(thread.mission, "api").turn("Add a second file.");
  await turn.must("continue_round");
  await deliver(fleet, await mergePod(fleet, turn, "second"));
  await slack.posted(thread, "Delivered");
  const [whole, since] = textOf(await slack.posted(thread, "Merge for api")).split("Since the last review");
  expect(whole).toMatch(/first.txt[^]*second.txt/);
  expect(since).toContain("second.txt");
  expect(since).not.toContain("first.txt");
});

it("asks before a mission spends past its budget", async () => {
  const thread = await begin();
  await thread.turn.end({ usage: { tokens: 1, usd: 60 } });
  const card = await slack.posted(thread, "Budget for api");
  await slack.shows(thread.status, "Paused");
  await slack.click({ on: card, button: "Approve" });
  await slack.shows(thread.status, (status) => !textOf(status).includes("Paused"));
});

it("asks before a command runs without a sandbox", async () => {
  fleet.configure((config) => (config.sandbox = false));
  const thread = await begin();
  await slack.click({ on: await propose(thread), button: "Approve" });
  await (await nextTurn(fleet, thread.turn)).must("spawn_agent", { name: "db", brief: "Start the database." });
  const answer = (await fleet.pod(thread.mission, "api", "db").turn()).askPermission("docker compose up db");
  await slack.click({ on: await slack.posted(thread, /Permission for api[^]*Pod db of api[^]*docker compose up db/), button: "Approve" });
  expect(await answer).toBe("allow_once");
  fleet.configure((config) => delete config.sandbox);
});

it("asks an invited project's Council when its Captain will not decide", async () => {
  const thread = await begin();
  await thread.turn.must("invite_project", { project: "web", request: "Show the API's health." });
  const triage = await fleet.triage("web", thread.mission).turn();
  await triage.must("answer_invitation", { mission: thread.mission, answer: "ask_council", reason: "It is a large change." });
  await triage.end();
  await slack.click({ on: await slack.posted(thread, /Invitation for web[^]*Show the API's health/), button: "Approve" });
  await slack.posted(thread, "web accepts");
  await slack.shows(thread.status, "*web*");
});

describe("an arbitration", () => {
  /** api and web disagree, and both hold to the end. */
  async function disagree(channel) {
    const thread = await begin({ channel });
    await slack.mention({ ...thread, text: "in web: show it" });
    const web = await fleet.captain(thread.mission, "web").turn();
    const { arbitration } = await thread.turn.must("open_arbitration", {
      with: ["web"],
      question: "Which status?",
      position: "Answer 503.",
    });
    for (const [turn, text] of [
      [web, "Answer 200."],
      [thread.turn, "Still 503."],
      [web, "Still 200."],
    ]) {
      await turn.must("state_position", { arbitration, stance: "hold", text });
    }
    return thread;
  }

  it("gets a channel as private as the mission's, which is archived after the ruling", async () => {
    // The channel is made but the answer is lost, so the next attempt meets name_taken.
    slack.inject("conversations.create", "reset");
    const thread = await disagree(slack.addChannel("launch", { is_private: true }));
    await slack.shows(thread.status, "Arbitration in <#");
    const rooms = [...slack.channels.values()].filter(({ name }) => name?.startsWith("fleet-api-web-"));
    expect(rooms).toMatchObject([{ is_private: true, members: expect.arrayContaining([LEAD]) }]);
    expect(textOf(thread.status)).toContain(`<#${rooms[0].id}>`);

    const room = { channel: rooms[0].id };
    await slack.posted(room, "Arbitration between api and web");
    for (const position of ["Answer 503", "Answer 200", "Still 503", "Still 200"])
      await slack.posted(room, new RegExp(`^Captain of .*\n.*${position}`));
    const card = await slack.posted(room, "Ruling for api, web");
    const aside = await slack.mention({ ...room, text: "probes decide this" });
    await waitFor("the reaction", () => aside.message.reactions);
    const [arbitration] = (await fleet.sortie(thread.mission, "api")).arbitrations;
    const stored = await waitFor("the mention in the arbitration's channel", async () => {
      for await (const entry of fleet.api.lines(`/channels/arbitration/${arbitration}`))
        if (entry.text === "probes decide this") return entry;
    });
    expect(stored).toMatchObject({ author: { role: "council", name: LEAD }, surface: "slack" });
    await slack.click({ on: card, button: "Side with api" });
    await slack.submit({});
    await slack.posted(thread, /Ruling.*\nFollow the position of api/);
    await waitFor("the channel to be archived", () => rooms[0].is_archived);
    expect(textOf(card)).toContain(`by <@${LEAD}>`);
  });

  it("stays in the thread where new channels are forbidden", async () => {
    slack.forbidsNewChannels = true;
    const thread = await disagree(slack.general);
    await slack.shows(await slack.posted(thread, "Arbitration between api and web"), /Answer 503[^]*Still 200/);
    await slack.posted(thread, "Ruling for api, web");
  });
});
