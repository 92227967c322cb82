import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { deliver, mergePod, nextTurn, startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { addHostedProject } from "../harness/github-steps.ts";
import { startGitHub } from "../harness/github.ts";
import { connectAs, connectGuest, portsOf } from "../harness/logins.ts";

const WEBHOOK_SECRET = "webhook-secret-for-tests";
const developer = { id: "U0DEVELOPER", name: "developer", surface: "slack" };
const lead = { id: "U0LEAD", name: "lead", surface: "slack" };

let fleet, github;
beforeAll(async () => {
  github = await startGitHub();
  const specialists = { security: { description: "Secrets and logins", instructions: "Look for leaked keys." } };
  fleet = await startFleet({
    config: { council: [lead.id], specialists, github: { apiUrl: github.apiUrl } },
    env: { GITHUB_TOKEN: github.token, GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET },
  });
  fleet.addProject("api", { description: "The HTTP service", aliases: ["backend"], planGate: false });
  fleet.addProject("web", { description: "The shop's pages", files: { "index.html": "<h1>Shop</h1>\n" } });
});
afterAll(() => github.close());

const by = (role, name) => (entry) => entry.author.role === role && entry.author.name === name;
const names = (members) => members.map(({ name }) => name);

async function askInSlack(bus, person, text, thread, id = text) {
  const asked = await bus.calls.call("operator", "ask", { id, person, text, thread: { channel: "C0GENERAL", thread } });
  if (asked.mission) fleet.asked.push(asked.mission);
  return asked;
}

describe("a mission's subject", () => {
  it("is one GitHub issue however it is written, whose text is the request and whose pull request links back", async () => {
    const { hosted } = addHostedProject(fleet, github, "shop");
    hosted.openIssue("Checkout is slow", "It takes nine seconds.");
    const [mission, ...others] = await Promise.all(
      ["https://github.com/acme/shop/issues/1", "Fix ACME/Shop#1, please", "acme/shop#1"].map((text) => fleet.ask(undefined, text)),
    );
    expect(others).toEqual([mission, mission]);
    expect(await fleet.status(mission)).toMatchObject({ title: "Checkout is slow" });
    expect((await fleet.log(mission)).filter(({ text }) => text.includes("nine seconds"))).toHaveLength(1);

    const turn = await fleet.captain(mission, "shop").turn();
    expect(turn.prompt).toMatch(/Checkout is slow[^]*It takes nine seconds/);
    await deliver(fleet, await mergePod(fleet, turn));
    expect(github.pulls("acme/shop")).toMatchObject([{ body: expect.stringMatching(/acme\/shop#1|\/issues\/1|Closes #1/) }]);
    expect(await fleet.cli("ask", "acme/shop#99")).toMatchObject({ code: 1, stderr: expect.stringContaining("#99") });
  });

  it("can come from a label, and a Slack thread that names the issue stays tied to it", async () => {
    const { hosted } = addHostedProject(fleet, github, "till");
    hosted.openIssue("Receipts are blank");
    github.addWebhook(`http://127.0.0.1:${portsOf(fleet).gateway}/webhooks/github`, WEBHOOK_SECRET);
    expect(await hosted.label(1, "fleet")).toEqual([200]);
    const { mission, prompt } = await fleet.agents({ project: "till" }).turn();
    expect(prompt).toContain("Receipts are blank");

    const slack = await connectAs(fleet, "slack");
    expect(await askInSlack(slack, developer, "acme/till#1", "1.1")).toEqual({ mission, opened: false });
    expect(await askInSlack(slack, developer, "It may be like acme/till#2", "1.1")).toEqual({ mission, opened: false });
  });

  it("is one Slack thread when two people ask at once, and a repeated ask is acted on once", async () => {
    const slack = await connectAs(fleet, "slack");
    const asks = [developer, lead, developer].map((person) => askInSlack(slack, person, `in api: a word from ${person.name}`, "2.1"));
    const [{ mission }, ...others] = await Promise.all(asks);
    expect(others).toMatchObject([{ mission }, { mission }]);
    const said = (await fleet.log(mission)).filter(({ author }) => author.name.startsWith("U0"));
    expect(said.map(({ author }) => `${author.role}.${author.name}`).sort()).toEqual(["council.U0LEAD", "member.U0DEVELOPER"]);
  });

  it("survives the operator's death between recording an ask and telling the Captain", async () => {
    const slack = await connectAs(fleet, "slack");
    const { council, operator } = await fleet.pids();
    // The waiver is the first thing that an ask publishes, so a council that does not answer holds it there.
    process.kill(council, "SIGSTOP");
    const ask = { id: "cut-short", person: lead, text: "in web: --skip-plan fix the heading" };
    slack.calls.call("operator", "ask", ask).catch(() => {});
    const recorded = waitFor("the mission", async () =>
      (await fleet.json("status")).missions.find(({ title }) => title.includes("heading")),
    );
    const { id: mission } = await recorded.finally(() => (process.kill(operator, "SIGKILL"), process.kill(council, "SIGCONT")));

    const turn = await fleet.captain(mission, "web").turn();
    await turn.must("spawn_agent", { name: "heading", brief: "Fix it." });
    expect(await slack.calls.call("operator", "ask", ask)).toMatchObject({ mission });
    expect((await fleet.log(mission)).filter(by("council", lead.id))).toMatchObject([{ text: "in web: fix the heading" }]);
  });
});

describe("the Operator", () => {
  it("routes a plainly named project by code, and answers status without waking its Captain", async () => {
    const mission = await fleet.ask(undefined, "In “Backend”: add a health endpoint");
    await (await fleet.captain(mission, "api").turn()).end();
    await fleet.followUp(mission, "What’s the status?");
    await fleet.entry(mission, /\*\*api\*\*[^]*round 1: (planning|working)/);
    const desk = await fleet.ask(undefined, "status");
    expect(await fleet.status(desk)).toMatchObject({ state: "finished" });
    expect(await fleet.api.get("/overview", { limit: 1 })).toMatchObject({ missions: [{ sorties: [expect.anything()] }], more: true });
    await fleet.entry(desk, `\`${mission}\` add a health endpoint`);
    await fleet.followUp(mission, "Make it return JSON");
    expect((await fleet.captain(mission, "api").turn()).prompt).toContain("Make it return JSON");
    expect(fleet.captain(mission, "api").prompts).toHaveLength(2);
    expect(fleet.operator().prompts).toEqual([]);
  });

  it("otherwise chooses from the descriptions, and says so", async () => {
    const mission = await fleet.ask(undefined, "The basket page is too wide");
    const turn = await fleet.operator(mission).turn();
    expect(turn.prompt).toMatch(/web: The shop's pages[^]*The basket page is too wide/);
    expect((await turn.sh("git rev-parse HEAD")).code).not.toBe(0);
    expect(await turn.call("choose_project", { project: "pages", reason: "It fits." })).toMatchObject({ refused: "unknown-project" });
    await turn.must("choose_project", { project: "WEB", reason: "It has the pages." });
    await fleet.entry(mission, "I chose web: It has the pages.");
    expect((await fleet.captain(mission, "web").turn()).prompt).toContain("The basket page is too wide");
  });

  it("or asks, as does code when the agent fails, and the reply routes the request", async () => {
    const mission = await fleet.ask(undefined, "Make it faster");
    const turn = await fleet.operator(mission).turn();
    await turn.must("ask_person", { question: "The service or the pages?" });
    await turn.end();
    await fleet.entry(mission, "The service or the pages?");
    await fleet.followUp(mission, "Whichever is slow");
    await (await fleet.operator(mission).turn("Whichever is slow")).fail("auth");
    await fleet.entry(mission, /Which project is this for\? Reply with one of: api, web[^]*could not choose/);
    await fleet.followUp(mission, "API please");
    expect((await fleet.captain(mission, "api").turn()).prompt).toContain("Make it faster");
  });

  it("takes stop from members and the Council only, and a mission outlives whoever started it", async () => {
    const slack = await connectAs(fleet, "slack");
    const { mission } = await askInSlack(slack, developer, "in api and web: rename the basket", "3.1");
    const [api, web] = await Promise.all(["api", "web"].map((project) => fleet.captain(mission, project).turn()));
    const command = (person, text) =>
      slack.calls.call("operator", "command", { person, text, thread: { channel: "C0GENERAL", thread: "3.1" } });

    await command(developer, "leave api");
    await api.ended;
    await command(developer, "leave");
    expect(await command(developer, "stop")).toMatchObject({ refused: "not-a-member" });
    await web.must("post", { text: "Still at work." });
    const status = await fleet.status(mission);
    expect(names(status.members)).toEqual(["web"]);
    expect(status).toMatchObject({ state: "working", sorties: [{ state: "archived" }, { state: "active" }] });
    expect(await fleet.cli("post", "--mission", mission, "--to", "api", "Hello?")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/has ended/),
    });

    await command(lead, "Stop.");
    await web.ended;
    await fleet.followUp(mission, "Go on");
    await fleet.captain(mission, "web").turn("Go on");
    expect(await fleet.sortie(mission, "api")).toMatchObject({ state: "archived" });
  });
});

describe("a specialist", () => {
  it("reads the round's code, cannot change it, and answers the Captain or Pod that asked", async () => {
    let turn = await mergePod(fleet, await toFirstTurn(fleet, "api"), "keys", { "keys.txt": "from the round\n" });
    const { mission } = turn;
    await turn.must("consult", { specialist: "Security", question: "Is keys.txt safe?" });
    let specialist = await fleet.specialist(mission, "security").turn();
    expect(specialist.prompt).toMatch(/Look for leaked keys[^]*captain\.api, as information:\n> Is keys.txt safe\?/);
    expect(await specialist.run("cat keys.txt")).toBe("from the round");
    expect((await specialist.sh("echo x > keys.txt")).code).not.toBe(0);
    await specialist.end({ text: "It holds no key.", usage: { tokens: 10, usd: 0.5 } });
    turn = await nextTurn(fleet, turn, "It holds no key.");
    expect((await fleet.status(mission)).usage.usd).toBe(0.5);

    await turn.must("message_agent", { name: "keys", text: "Ask about your next commit." });
    const pod = await fleet.pod(mission, "api", "keys").turn();
    await pod.commit({ "more.txt": "not merged yet\n" });
    await pod.must("consult", { specialist: "security", question: "And mine?" });
    await pod.end();
    specialist = await fleet.specialist(mission, "security").turn("And mine?");
    expect(await specialist.run(/`(git diff \S+ \S+)` shows them/.exec(specialist.prompt)[1])).toContain("not merged yet");
    await specialist.end({ text: "Yours is fine too." });
    await fleet.pod(mission, "api", "keys").turn("Yours is fine too.");
  });

  it("answers a person about a project with no sortie, once, across a restart", async () => {
    fleet.addProject("vault", { files: { "login.txt": "on the base\n" } });
    const mission = await fleet.ask(undefined, "security: in vault: is the login safe?");
    const first = await fleet.specialist(mission, "security").turn();
    process.kill((await fleet.pids()).operator, "SIGKILL");
    await first.ended;
    const turn = await fleet.specialist(mission, "security").turn();
    const until = (wanted) => fleet.until(mission, ({ state }) => state === wanted);
    await until("open");
    expect(await turn.run("cat login.txt")).toBe("on the base");
    await turn.end({ text: "The login is safe." });
    expect(await fleet.entry(mission, by("specialist", "security"))).toMatchObject({ text: "The login is safe.", kind: "answer" });
    await until("finished");

    await fleet.json("post", "--mission", mission, "--to", "@security", "And the logout?");
    const second = await fleet.specialist(mission, "security").turn();
    expect(second.prompt).toMatch(/The login is safe[^]*And the logout\?/);
    await until("open");
    await fleet.json("stop", mission);
    await fleet.entry(mission, "was stopped before it answered");
    expect((await until("finished")).sorties).toEqual([]);

    await fleet.json("archive", mission);
    expect(await fleet.status(mission)).toMatchObject({ state: "archived" });
    await fleet.followUp(mission, "in vault: mend the logout");
    await until("working");
  });
});

describe("an outside agent", () => {
  it("runs the documented example", async () => {
    const turn = await toFirstTurn(fleet, "api", "Drop the old route");
    const example = promisify(execFile)(process.execPath, ["docs/examples/guest.mjs", turn.mission, "api"]);
    example.child.stdin.end(JSON.stringify(await fleet.json("token", "create", "ci")));
    const woken = await nextTurn(fleet, turn, "Is the nightly build affected?");
    expect(woken.prompt).toMatch(/guest.ci.*information/);
    await woken.must("post", { text: "It is not.", to: "ci" });
    expect((await example).stdout).toMatch(/Drop the old route[^]*The Captain answers: It is not\./);
  });

  it("has what is malformed or misaddressed set aside and reported, its repeats dropped, and its history paged", async () => {
    const turn = await toFirstTurn(fleet, "api");
    const { mission } = turn;
    const guest = await connectGuest(fleet, "linter");
    const after = await guest.post("mission", mission, { text: "Chatter", kind: "decision", author: { role: "council" } });
    const mistakes = [
      [{ mission }, "{not json", /not JSON/],
      [{ mission }, { text: 5 }, /text: /],
      [{ mission }, { text: "Hello", to: "nobody" }, /Nobody in this mission/],
      [{ mission: "mnone" }, { text: "Hello" }, /no mission "mnone"/],
      [{ address: "none" }, { text: "Hello" }, /no project "none"/],
      [{ address: "web" }, { text: "Hello", mission: "mnone" }, /no mission "mnone"/],
    ];
    for (const [query, payload, problem] of mistakes) {
      const seq = await guest.post(...Object.entries(query)[0], payload);
      const report = await waitFor(problem, async () => (await guest.history(query)).entries.find(({ replyTo }) => replyTo === seq));
      expect(report).toMatchObject({ text: expect.stringMatching(problem), to: "guest.linter" });
    }
    for (let copy = 0; copy < 2; copy++) await guest.post("mission", mission, { id: "once", text: "Lint failed", to: "API" });
    expect((await nextTurn(fleet, turn)).prompt).toMatch(/Chatter[^]*Lint failed/);
    expect(fleet.triage("web").prompts).toEqual([]);

    const entries = [];
    for (let next = after - 1; next !== null;) {
      const page = await guest.history({ mission, after: next, limit: 2 });
      entries.push(...page.entries.filter(by("guest", "linter")));
      next = page.next;
    }
    expect(entries.map(({ text, kind }) => `${kind} ${text}`)).toEqual(["message Chatter", "message Hello", "message Lint failed"]);
    expect(await guest.history({ mission: "*" })).toMatchObject({ refused: "invalid-input" });
    expect(names((await fleet.status(mission)).members)).toContain("linter");
  });

  it("can consult a specialist, but cannot queue questions without end", async () => {
    const { mission } = await toFirstTurn(fleet, "api");
    const guest = await connectGuest(fleet, "curious");
    await guest.post("mission", mission, { text: "The first question", to: "security" });
    const turn = await fleet.specialist(mission, "security").turn();
    for (let count = 0; count < 20; count++) await guest.post("mission", mission, { text: "Another", to: "security" });
    await fleet.entry(mission, "20 of your questions to specialists are still waiting");
    await turn.end({ text: "The first answer" });
    expect(await fleet.entry(mission, "The first answer")).toMatchObject({ to: "guest.curious" });
    await fleet.json("stop", mission);
  });

  it("is told once that it floods, while another mission goes on", async () => {
    const [flooded, other] = await Promise.all([toFirstTurn(fleet, "api"), toFirstTurn(fleet, "web")]);
    const { client } = await connectGuest(fleet, "noisy");
    for (let count = 0; count < 3000; count++)
      client.publish(`fleet.mission.${flooded.mission}.guest.noisy`, `{"text":"${count}","to":"api"}`);
    await fleet.followUp(other.mission, "Are you there?");
    await nextTurn(fleet, other, "Are you there?");
    await fleet.entry(flooded.mission, "past the limit of 50 posts a second");
    expect((await fleet.log(flooded.mission)).filter(({ text }) => text.startsWith("Set aside"))).toHaveLength(1);
  });
});
