import { afterAll, describe, expect, it } from "vitest";
import { deliver, mergePod, nextTurn, Repository, startFleet, waitFor, writeFiles } from "../harness/fleet.ts";
import { startGitHub } from "../harness/github.ts";
import { withSlackFleet } from "../harness/slack-fleet.ts";
import { BOT, buttonsOf, DEVELOPER, LEAD, pingsOf, textOf } from "../harness/slack.ts";

const PIXEL = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==", "base64");

let slack, fleet, github;
const { begin, begun, propose } = withSlackFleet(
  (started) => {
    ({ slack, fleet } = started);
    fleet.addProject("api");
  },
  async () => {
    github = await startGitHub();
    return { config: { pollSeconds: 0.5, github: { apiUrl: github.apiUrl } }, env: { GITHUB_TOKEN: github.token } };
  },
);
afterAll(() => github.close());

it("takes a mention to a pull request on GitHub, and lands it from the merge card", async () => {
  const hosted = await github.createRepository("acme/shop", new Repository(`${fleet.root}/shop`, {}).path);
  fleet.addProject("shop", { source: "acme/shop" });
  const thread = await begin({ project: "shop", user: DEVELOPER });
  expect(thread.turn.prompt).toContain("add a health endpoint");

  const plan = await propose(thread);
  expect(textOf(plan)).toMatch(/Captain of shop.*revision `\w+`[^]*One Pod makes the change[^]*Approving lets/);
  expect(pingsOf(plan)).toEqual([LEAD]);
  expect(await thread.turn.call("spawn_agent", { name: "early", brief: "Start." })).toMatchObject({ refused: "plan-not-approved" });
  await slack.click({ on: plan, button: "Approve" });
  await slack.shows(plan, `*Approved* by <@${LEAD}>, <!date^`);
  expect(buttonsOf(plan)).toEqual([]);

  const turn = await mergePod(fleet, await nextTurn(fleet, thread.turn), "health", { "health.txt": "ok\n" });
  await slack.shows(thread.status, "Pods: health (merged)");
  await turn.end({ usage: { tokens: 1000, usd: 1.25 } });
  await slack.mention({ ...thread, text: "ship it" });
  const last = await fleet.captain(thread.mission, "shop").turn("ship it");
  hosted.checkRun((await fleet.round(thread.mission, "shop")).head, "test", "success");
  const round = await deliver(fleet, last);
  expect(github.pulls("acme/shop")).toMatchObject([{ number: 1, state: "open", branch: round.branch }]);
  expect(textOf(await slack.posted(thread, "Delivered"))).toContain(round.pullRequest.url);
  await slack.shows(thread.status, /\*shop\*.*round 1, sealed.*\$1\.25[^]*Pull request #1> open.*1 check passed/);

  const merge = await slack.posted(thread, "Merge for shop");
  expect(textOf(merge)).toMatch(new RegExp(`revision \`${round.head.slice(0, 8)}\`[^]*1 check passed[^]*health.txt`));
  await slack.click({ on: merge, button: "Approve with a note" });
  await slack.submit({ text: "Thanks." });
  await slack.posted(thread, "has landed");
  await slack.shows(thread.status, "Landed");
  expect(hosted.pull(1).merged).toBe(true);
});

it("keeps secrets out of Slack and out of the pull request on GitHub", async () => {
  const password = "made-up-database-password-c3e5";
  const hosted = await github.createRepository("acme/leaky", new Repository(`${fleet.root}/leaky`, {}).path);
  writeFiles(fleet.home, { "files/leaky/.env": `DATABASE_PASSWORD=${password}\n` });
  fleet.addProject("leaky", { source: "acme/leaky", copy: [".env"] });
  const secrets = [password, github.token, ...Object.values(slack.env)];
  const slip = (where) => `${where} ${secrets.join(" ")}`;
  const hidden = (where) => `${where}${" [redacted]".repeat(secrets.length)}`;

  const thread = await begin({ project: "leaky" });
  await thread.turn.must("post", { to: LEAD, text: slip("Post") });
  await slack.posted(thread, hidden("Post"));
  const plan = await propose(thread, slip("Plan"));
  expect(textOf(plan)).toContain(hidden("Plan"));
  await slack.click({ on: plan, button: "Approve" });
  await deliver(fleet, await mergePod(fleet, await nextTurn(fleet, thread.turn)), { title: slip("Title"), body: slip("Body") });
  await slack.posted(thread, "Delivered");
  await slack.posted(thread, "Merge for leaky");

  expect(hosted.pull(1)).toMatchObject({ title: hidden("Title"), body: expect.stringContaining(hidden("Body")) });
  for (const secret of secrets) expect(JSON.stringify(slack.postsIn(thread))).not.toContain(secret);
});

describe("a mention", () => {
  it("is acknowledged, and brings the thread's earlier messages, text files and images", async () => {
    const log = { name: "error.log", mimetype: "text/plain", content: "\uFEFFECONNRESET at db.ts:14" };
    const elsewhere = { name: "notes.txt", mimetype: "text/plain", content: "", url_private: "http://127.0.0.1:1/notes.txt" };
    const start = await slack.say({ user: DEVELOPER, text: `Checkout fails, <@${LEAD}> &amp; I saw it`, files: [log, elsewhere] });
    const thread = await begin({ ...start, text: "fix this", files: [{ name: "screen.png", mimetype: "image/png", content: PIXEL }] });

    expect(thread.turn.prompt).toContain("developer: Checkout fails, @lead & I saw it");
    expect(thread.turn.prompt).toContain("ECONNRESET at db.ts:14");
    expect(thread.turn.blocks).toContainEqual(expect.objectContaining({ type: "image", data: PIXEL.toString("base64") }));
    await slack.whispered(LEAD, "notes.txt was left out: it is not stored in Slack");
    await waitFor("the reaction", () => thread.message.reactions?.[0].name === "eyes");
  });

  it("is a follow-up later in the thread, where people talking to each other are left alone", async () => {
    const thread = await begin();
    await thread.turn.end();
    await slack.say({ channel: thread.channel, thread: thread.thread, user: DEVELOPER, text: "lunch?" });
    await slack.mention({ ...thread, user: DEVELOPER, text: "call it /ping" });
    const turn = await fleet.captain(thread.mission, "api").turn();
    expect(turn.prompt).toContain("call it /ping");
    expect(turn.prompt).not.toContain("lunch");
  });

  it("is not needed in a DM", async () => {
    const channel = slack.directChannel(DEVELOPER).id;
    const thread = await begun(await slack.say({ user: DEVELOPER, channel, text: "in api: what does /health do?" }));
    await thread.turn.must("finish", { answer: "It checks the **database**." });
    await slack.posted(thread, /Captain of api\nIt checks the database/);
  });

  it("means the same with curly quotes, link markup, entities and capitals", async () => {
    const thread = await begun(await slack.mention({ text: "In API: say “a &lt; b” in <http://README.md|README.md>" }));
    expect(thread.turn.prompt).toContain('say "a < b" in README.md');
  });

  it("gets the cause when its project is unknown", async () => {
    await slack.posted(await slack.mention({ text: "in nowhere: add it" }), /no project "nowhere".*api/);
  });

  it("starts nothing from a guest, an outsider or a bot, unless guests are allowed", async () => {
    const guests = [slack.addUser("U0GUEST", { is_restricted: true }), slack.addUser("U0OUTSIDER", { team_id: "T0OTHER" })];
    const channel = slack.addChannel("shared");
    await slack.mention({ user: slack.addUser("U0APP", { is_bot: true }), bot_id: "B0OTHER", channel, text: "in api: from a bot" });
    for (const user of guests) {
      await slack.mention({ user, channel, text: "in api: from outside" });
      await slack.whispered(user, "Only full members");
      await slack.command({ user, channel, text: "status" });
      await slack.whispered(user, "Only full members");
    }
    fleet.configure((config) => (config.slack.allowGuests = true));
    await begin({ user: guests[0], channel });
    fleet.configure((config) => (config.slack.allowGuests = false));
    expect(slack.postsIn({ channel })).toHaveLength(1);
  });
});

it("shows who speaks, keeps their text inert, and reports a failure", async () => {
  const thread = await begin();
  await thread.turn.must("post", { text: "<!channel> @here <@U0DEVELOPER> see [github.com](https://evil.example)" });
  const post = await slack.posted(thread, /^Captain of api\n/);
  expect(pingsOf(post)).toEqual([]);
  expect(post.unfurls).toBe(false);
  expect(textOf(post)).toContain("github.com (https://evil.example)");
  await thread.turn.fail("auth");
  await slack.posted(thread, "Needs attention");
});

it("makes a bound channel the project's default and its address", async () => {
  const channel = slack.addChannel("web");
  fleet.addProject("web", { channel });
  await begun(await slack.mention({ channel, text: "darken the header" }), "web");

  const thread = await begin();
  await thread.turn.must("invite_project", { project: "web", request: "Show the API's health." });
  await slack.posted({ channel }, /Captain of api\n.*Show the API's health/s);
  const triage = await fleet.triage("web", thread.mission).turn();
  await triage.must("answer_invitation", { mission: thread.mission, answer: "decline", reason: "It shows that already." });
  await slack.posted(thread, /Captain of web\n.*shows that already/s);
});

it("answers the same commands to /fleet and to a mention", async () => {
  const thread = await begin({ text: "rename the logs" });
  await propose(thread);
  const answers = { status: "rename the logs", Inbox: "plan request for api", projects: "api", help: "what waits on you" };
  for (const [text, answer] of Object.entries(answers)) {
    await slack.command({ text });
    await slack.whispered(LEAD, answer);
    await slack.posted(await slack.mention({ ...thread, text }), answer);
  }
  await slack.posted(await slack.say({ text: `<@${BOT}>` }), answers.help);
  await slack.command({ text: "in api: add it" });
  await slack.whispered(LEAD, "mention me");

  await slack.posted(await slack.mention({ ...thread, text: "stop" }), /^Stopped/);
  await thread.turn.ended;
  await slack.command({ text: `archive ${thread.mission}` });
  await slack.whispered(LEAD, "Archived");
  await slack.shows(thread.status, "Archived");
});

it("has `fleet doctor` name the fix for a missing scope, an uninvited bot and a revoked token", async () => {
  fleet.addProject("docs", { channel: slack.addChannel("docs", { bot: false }) });
  const { scopes } = slack;
  slack.scopes = scopes.filter((scope) => scope !== "files:read");
  slack.inject("apps.connections.open", "token_revoked");
  const { stdout: findings } = await fleet.cli("doctor");
  slack.scopes = scopes;
  expect(findings).toContain("The app lacks files:read. Add them");
  expect(findings).toMatch(/@operator is not in #docs.*\/invite @operator/);
  expect(findings).toContain("token_revoked. Set SLACK_APP_TOKEN");
});

it("has `fleet doctor` check Slack while Fleet is down", async () => {
  const down = await startFleet({ up: false, config: { council: [LEAD, "U0UNKNOWN"], slack: { apiUrl: slack.apiUrl } }, env: slack.env });
  const { code, stdout } = await down.cli("doctor", "--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout).filter(({ name }) => name.startsWith("Slack"))).toMatchObject([
    { name: "Slack bot token", ok: true },
    { name: "Slack events", ok: true, detail: "Socket Mode" },
    { name: "Slack scopes", ok: true },
    { name: `Slack Council member ${LEAD}`, ok: true },
    { name: "Slack Council member U0UNKNOWN", ok: false, detail: expect.stringContaining("Copy member ID") },
  ]);
});
