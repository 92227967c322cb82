import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { deliver, mergePod, nextTurn, Repository, startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { quote } from "../harness/turn.ts";

let fleet, api;
beforeAll(async () => {
  fleet = await startFleet({ config: { pollSeconds: 0.2 } });
  api = fleet.addProject("api");
  fleet.addProject("web");
});

const failure = (cause) => ({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });
const stdoutOf = async (...args) => (await fleet.cli(...args)).stdout;

/** Runs a command in a real terminal. `screen` is all that it has shown. */
function inTerminal(args, { cwd = fleet.root, env } = {}) {
  const command = `exec ${[process.execPath, fleet.bin, ...args].map(quote).join(" ")}`;
  const child = spawn("script", ["-qec", command, "/dev/null"], { cwd, env: { ...fleet.env, TERM: "xterm", ...env } });
  onTestFinished(() => child.kill());
  let read = 0;
  const terminal = {
    screen: "",
    ended: once(child, "close").then(([code]) => code),
    async shows(text) {
      await waitFor(
        () => `"${text}" in:\n${terminal.screen}`,
        () => terminal.screen.includes(text, read),
      );
      read = terminal.screen.indexOf(text, read) + text.length;
    },
    async answers(question, answer) {
      await terminal.shows(question);
      child.stdin.write(`${answer}\r`);
    },
  };
  child.stdout.setEncoding("utf8").on("data", (text) => (terminal.screen += text));
  return terminal;
}

describe("the commands", () => {
  it("take a mission from the request to its archive, by shortened ids", async () => {
    const { mission } = JSON.parse(await stdoutOf("--json", "ask", "--project", "API", "- add a\n- add b"));
    const short = mission.slice(0, 7).toUpperCase();
    let turn = await fleet.captain(mission, "api").turn("- add a\n- add b");
    await turn.must("ask_council", { question: "Which format?" });
    await fleet.json("answer", (await fleet.request(mission, "question")).id, "Use", "ISO");
    turn = await nextTurn(fleet, turn, "Use ISO");

    await turn.must("propose_plan", { plan: "Rewrite it all." });
    const first = await fleet.request(mission, "plan");
    expect(await fleet.json("inbox")).toMatchObject([{ id: first.id, kind: "plan", mission, project: "api" }]);
    expect(await stdoutOf("show", first.id.slice(0, 7))).toMatch(/Rewrite it all\..*fleet approve/s);
    await fleet.json("reject", first.id, "--reason", "Too much");
    expect(await fleet.cli("approve", first.id)).toEqual(failure(/rejected/));
    turn = await nextTurn(fleet, turn, "Too much");
    await turn.must("propose_plan", { plan: "One Pod." });
    const second = await fleet.request(mission, "plan");
    await fleet.json("approve", second.id.slice(0, 7), "--note", "Go on");
    const { branch } = await deliver(fleet, await mergePod(fleet, await nextTurn(fleet, turn, "Go on"), "routes"));

    const pods = [{ name: "routes", state: "merged", branch: expect.any(String), worktree: expect.any(String) }];
    const pullRequest = { number: 1, url: expect.any(String), state: "open" };
    const rounds = [{ number: 1, state: "sealed", branch, head: api.head(branch), pullRequest, pods }];
    expect(await fleet.json("status", short)).toMatchObject({ id: mission, state: "delivered", sorties: [{ project: "api", rounds }] });
    const [status, overview, diff, transcript, log, audit, kept] = await Promise.all([
      stdoutOf("status", short),
      stdoutOf("status"),
      stdoutOf("diff", short),
      stdoutOf("transcript", short, "routes"),
      fleet.json("log", short),
      fleet.json("audit", short),
      fleet.json("gc"),
    ]);
    const launched = execFileSync(process.execPath, [join(inject("dist"), "fleet.cjs"), "--json", "status", short], { env: fleet.env });
    expect(JSON.parse(launched)).toMatchObject({ id: mission, state: "delivered" });
    expect(status).toMatch(/round 1, sealed.*#1 open.*pod routes +merged/s);
    expect(overview).toMatch(new RegExp(`${mission} +delivered +api`));
    expect(diff).toContain(`+++ b/routes.txt\n@@ -0,0 +1 @@\n+${mission}\n`);
    expect(transcript).toContain("Write routes.txt.");
    expect(log[0]).toMatchObject({ seq: expect.any(Number), author: { role: "council", name: "owner" }, text: "- add a\n- add b" });
    expect(audit.filter(({ request }) => request === second.id)).toMatchObject([
      { event: "requested", who: "captain.api", revision: second.revision },
      { event: "approved", who: `${userInfo().username} (owner)`, surface: "cli", text: "Go on" },
      { event: "used" },
    ]);
    expect(kept).toEqual([]);

    await fleet.json("leave", short);
    expect((await fleet.status(mission)).members.map(({ name }) => name)).not.toContain("owner");
    await fleet.json("join", short);
    expect((await fleet.status(mission)).members.map(({ name }) => name)).toContain("owner");
    await fleet.json("post", "--mission", short, "--to", "api", "One more thing");
    turn = await fleet.captain(mission, "api").turn("One more thing");
    await fleet.json("stop", short);
    await turn.ended;
    await fleet.json("archive", short, "--project", "API");
    await fleet.until(mission, ({ state }) => state === "archived");
  });

  it("follow a mission in a terminal, in the repository you stand in, and offer each decision in place", async () => {
    const terminal = inTerminal(["ask", "Add a changelog"], { cwd: api.path });
    let turn = await fleet.agents({ role: "captain", project: "api" }).turn("Add a changelog");
    await turn.must("propose_plan", { plan: "Plan A" });
    await terminal.shows("Plan A");
    await terminal.answers("[l]ater?", "");
    await terminal.answers("[l]ater?", "r");
    await terminal.answers("Reason:", "Not like that");
    turn = await nextTurn(fleet, turn, "Not like that");
    await turn.must("propose_plan", { plan: "Plan B" });
    await terminal.shows("[l]ater?");
    await fleet.approve(await fleet.request(turn.mission, "plan"));
    await terminal.shows("settled elsewhere");
    await deliver(fleet, await mergePod(fleet, await nextTurn(fleet, turn), "changelog"));
    await terminal.shows("no checks");
    await terminal.answers("[l]ater?", "a");
    expect(await terminal.ended).toBe(0);
    expect(terminal.screen).toContain(`${turn.mission}, landed`);
    expect(api.files()).toContain("changelog.txt");
  });

  it("put the Operator's question in a terminal, and end once Fleet itself has answered", async () => {
    const terminal = inTerminal(["ask", "Make it faster"]);
    const turn = await fleet.operator().turn("Make it faster");
    await turn.must("ask_person", { question: "The service or the pages?" });
    await turn.end();
    await terminal.answers("Your reply", "web");
    await (await fleet.captain(turn.mission, "web").turn()).must("finish", { answer: "It is fast already." });
    const asked = inTerminal(["ask", "projects"]);
    expect(await asked.ended).toBe(0);
    expect(asked.screen).toMatch(/api.*web/s);
    await terminal.shows("It is fast already.");
  });

  it("keep an agent's control characters from the terminal, and use colour only where it is wanted", async () => {
    const turn = await toFirstTurn(fleet, "web");
    const text = "\x1b]0;title\x07\x9b2J\rsly\u202e";
    await turn.must("post", { text });
    await fleet.entry(turn.mission, "sly");
    const [coloured, plain] = [inTerminal(["log", turn.mission]), inTerminal(["log", turn.mission], { env: { NO_COLOR: "1" } })];
    const [piped, json] = await Promise.all([
      stdoutOf("log", turn.mission),
      stdoutOf("log", turn.mission, "--json"),
      coloured.ended,
      plain.ended,
    ]);
    expect(coloured.screen).toContain("\x1b[1m");
    for (const shown of [piped, json, plain.screen.replaceAll("\r\n", "\n")]) {
      expect(shown).toContain("sly");
      expect(shown).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
    expect(
      json
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).text),
    ).toContain(text);
  });

  it("name the cause of bad input", async () => {
    const mission = await fleet.ask("web", "One");
    await fleet.ask("web", "Two");
    const cases = [
      [["status", "../inbox"], /no mission "\.\.\/inbox"/],
      [["status", "m"], /several.*Give more/],
      [["approve", "a.b.>"], /no request "a\.b\.>"/],
      [["reject", "r1"], /--reason/],
      [["ask", "--projet", "api", "Add b"], /unknown option '--projet'/],
      [["ask", "--project", "api", " "], /must not be empty/],
      [["post", "--mission", mission, "--to", "nobody", "Hello"], /"nobody"/],
      [["transcript", mission, "nobody"], /"nobody".*Choose from/],
    ];
    const results = await Promise.all(cases.map(([args]) => fleet.cli(...args, "--json")));
    expect(results).toEqual(cases.map(([, cause]) => failure(cause)));
  });

  it("say that an edit of fleet.yaml is wrong, and go on with the last good version", async () => {
    const good = readFileSync(fleet.configFile, "utf8");
    appendFileSync(fleet.configFile, "polSeconds: 3\n");
    const { code, stdout, stderr } = await fleet.cli("status");
    writeFileSync(fleet.configFile, good);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("api, web") });
    expect(stderr).toContain(`line ${good.split("\n").length}: polSeconds: unknown key`);
    expect(await fleet.cli("inbox")).toMatchObject({ code: 0, stderr: "" });
  });

  it("use an added project at once, also from another clone of it, and can skip its plan", async () => {
    const docs = new Repository(join(fleet.root, "docs"));
    expect(await fleet.json("project", "add", "docs/origin.git", "--name", "docs")).toMatchObject({ source: docs.origin });
    const { stdout } = await fleet.spawn(["ask", "--skip-plan", "Mend a typo", "--json"], { cwd: docs.path }).result;
    const turn = await fleet.captain(JSON.parse(stdout).mission, "docs").turn();
    await turn.must("propose_plan", { plan: "One Pod." });
    await fleet.untilRound(turn.mission, "docs", "working");
  });
});

describe("fleet mcp", () => {
  it("lets a coding agent ask, wait and follow up as a member", async () => {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [fleet.bin, "mcp"], env: fleet.env, cwd: api.path }));
    onTestFinished(() => client.close());
    const call = async (name, input) => JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
    const documented = [...readFileSync("docs/commands.md", "utf8").matchAll(/^\| `(\w+)` /gm)].map(([, name]) => name);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(documented);

    const { mission } = await call("ask", { text: "Add a licence" });
    const turn = await fleet.captain(mission, "api").turn();
    const { entries, last } = await call("read_channel", { mission });
    expect(entries[0]).toMatchObject({ author: { role: "member" }, text: "Add a licence" });
    expect(await call("wait", { mission, after: last + 1000, seconds: 0.01 })).toMatchObject({ entries: [], state: "working" });
    const news = call("wait", { mission, after: last, seconds: 50 });
    await turn.must("post", { text: "Looking into it" });
    expect((await news).entries).toMatchObject([{ text: "Looking into it" }]);

    await call("follow_up", { mission, text: "Use MIT" });
    await nextTurn(fleet, turn, "Use MIT");
    expect(await call("status", { mission })).toMatchObject({ id: mission });
    expect(await call("status", { mission: "none" })).toMatchObject({ refused: "unknown-mission" });
  });
});

describe("a first set-up", () => {
  it("is written by init, and checked by doctor while Fleet is down", async () => {
    const files = { "package.json": '{"scripts":{"test":"node --test"}}', "package-lock.json": "{}", "src/a.js": "" };
    const shop = new Repository(join(fleet.root, "my shop"), { base: "develop", files });
    const env = { FLEET_HOME: join(fleet.root, "new home"), GEMINI_API_KEY: "test-key-never-used" };
    const run = (...args) => fleet.spawn(args, { cwd: join(shop.path, "src"), env }).result;
    const { stdout } = await run("init", "--name", "shop", "--json");
    expect(JSON.parse(stdout)).toMatchObject({
      remote: shop.origin,
      base: "develop",
      setup: "npm ci",
      verify: "npm test",
      agent: "gemini",
    });
    expect(readFileSync(join(env.FLEET_HOME, "fleet.yaml"), "utf8")).toMatch(
      /^# yaml-language-server.*# What must pass.*verify: npm test/s,
    );

    const terminal = inTerminal(["init", "--base", "main", "--setup", ""], { cwd: api.path, env });
    await terminal.answers("name [origin]", "second");
    await terminal.answers("merge [none]", "make check");
    await terminal.answers("agent [gemini]", "codex");
    expect(await terminal.ended).toBe(0);
    expect(terminal.screen).toMatch(/verify +make check/);

    appendFileSync(join(env.FLEET_HOME, "fleet.yaml"), "  gone: { source: ./gone }\n");
    const checked = await run("doctor", "--json");
    const findings = JSON.parse(checked.stdout);
    expect(findings.filter(({ ok }) => !ok).map(({ name }) => name)).toEqual(["agent codex", "project gone"]);
    expect(findings.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["git", "nats-server", "sandbox", "agent gemini", "project shop"]),
    );
    expect(checked).toMatchObject({ code: 1, stderr: expect.stringMatching(/codex is not logged in.*gone does not exist/s) });
    expect(await fleet.cli("init")).toEqual(failure(/not in a git repository/));
  });

  it("passes doctor while Fleet runs", async () => {
    expect(await fleet.json("doctor")).toContainEqual({ name: "project api", ok: true, detail: expect.stringContaining(api.origin) });
  });
});
