import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { existsSync, readdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { z } from "zod";
import { processesWith, TestHost } from "../../test/harness/test-host.ts";
import { waitFor } from "../../test/harness/wait.ts";
import { refuse } from "../protocol/refusal.ts";
import { tool } from "../protocol/tools.ts";
import { agentProblem } from "./checks.ts";
import { AgentHost } from "./host.ts";
import { ToolServer } from "./tool-server.ts";

const SECRET = "not-a-real-secret-0123456789";
const bench = new TestHost();
const opened = [];
const open = (options) => (opened.push(bench.open(options)), opened.at(-1));

beforeAll(async () => (await bench.start()).secrets.add(SECRET));
afterEach(async () => {
  await Promise.all(opened.splice(0).map((each) => each.close()));
  bench.configure();
});
afterAll(() => bench.stop());

describe("a conversation", () => {
  it("resumes after its process is gone, without recording the replay, and counts each turn's own cost", async () => {
    const agent = open();
    let turn = await agent.begin("One.", { images: [{ mimeType: "image/png", data: Buffer.from("png") }] });
    expect(turn.blocks[1]).toEqual({ type: "image", mimeType: "image/png", data: "cG5n" });
    await turn.end({ text: "First.", usage: { tokens: 10, usd: 1 } });
    expect(await turn.outcome).toEqual({ text: "First.", usage: { turns: 1, tokens: 10, usd: 1 } });
    await agent.close();

    const again = open(agent.spec);
    turn = await again.begin("Two.");
    expect(turn.earlierTurns).toBe(1);
    await turn.end({ text: "Second.", usage: { tokens: 5, usd: 0.5 } });
    expect((await turn.outcome).usage).toEqual({ turns: 1, tokens: 5, usd: 0.5 });
    expect((await again.transcript()).filter((line) => !line.startsWith("end"))).toEqual([
      "prompt: Fresh. One.",
      "message: First.",
      "prompt: Two.",
      "message: Second.",
    ]);
  });

  it("is fresh until a prompt has been acted on, and whenever the agent cannot resume", async () => {
    const agent = open();
    await agent.begin();
    await agent.interrupt();
    const turn = await agent.begin();
    expect(turn.prompt).toMatch(/^Fresh/);
    await turn.run("rm -r ~/.puppet/*");
    await turn.end();
    await turn.outcome;
    await agent.interrupt();
    expect((await agent.begin()).prompt).toMatch(/^Fresh/);
  });

  it("redacts a secret that is split over chunks, and bounds long output", async () => {
    const agent = open();
    const turn = await agent.begin();
    await (
      await turn.startToolCall("cat log")
    )(`${"x".repeat(100_000)} the end`);
    await turn.say(`It is ${SECRET.slice(0, 9)}`);
    await turn.end({ text: `${SECRET.slice(9)} and ${turn.server.headers[0].value}` });
    expect((await turn.outcome).text).toBe("It is [redacted] and Bearer [redacted]");
    const lines = await agent.transcript();
    expect(lines[2]).toMatch(/^result: x+\n\[… cut …\]\nx+ the end$/);
    expect(lines[2].length).toBeLessThan(16_100);
    expect(lines[3]).toBe("message: It is [redacted] and Bearer [redacted]");
  });

  it("deletes its private home when it is forgotten", async () => {
    const agent = open();
    const { env } = await agent.begin();
    expect(readdirSync(env.HOME)).toContain(".puppet");
    await agent.close({ forget: true });
    expect(existsSync(env.HOME)).toBe(false);
  });
});

describe("a failure names its cause", () => {
  it("for a missing command, a missing login and an unknown agent", async () => {
    bench.configure({ agents: { gone: { command: "no-such-agent" }, out: bench.puppets.agent("--logged-out") } });
    const failure = async (agent) => (await open({ agent }).ask()).failure;
    expect(await failure("gone")).toEqual({
      kind: "failed",
      message: expect.stringMatching(/no-such-agent, was not found.*agents.gone.command/),
    });
    expect(await failure("out")).toEqual({ kind: "failed", message: expect.stringMatching(/not logged in.*agents.out.env/) });
    expect((await failure("claude")).message).toMatch(/claude is not logged in.*ANTHROPIC_API_KEY/);
    expect((await failure("constructor")).message).toMatch(/no agent "constructor"/);
    expect(agentProblem("claude", { ...bench, env: { ...bench.env, ANTHROPIC_API_KEY: "dummy" } })).toBeUndefined();
  });

  it("for a crash and for spent quota", async () => {
    const agent = open();
    let turn = await agent.begin();
    await turn.crash(`out of memory near ${SECRET}`);
    expect((await turn.outcome).failure).toEqual({
      kind: "crashed",
      message: expect.stringMatching(/code 1[^]*out of memory near \[redacted]/),
    });
    turn = await agent.begin();
    await turn.fail({ code: -32603, message: "API Error: 429 rate_limit_error" });
    expect((await turn.outcome).failure.kind).toBe("out-of-quota");
  });

  it("for silence, unless a tool is running", async () => {
    const agents = [open(), open()];
    for (const agent of agents) await (await agent.begin()).end();
    bench.configure({ hungSeconds: 1 });
    const testing = await agents[0].begin();
    await testing.startToolCall();
    expect((await agents[1].ask()).failure.kind).toBe("hung");
    await testing.end();
    expect((await testing.outcome).failure).toBeUndefined();
  });

  it("where there is no sandbox", async () => {
    const host = await AgentHost.start(bench.runtime, { ...bench.env, PATH: bench.user });
    const { failure } = await host.open(open().spec).turn({ prompt: () => ({ text: "Hello." }) });
    expect(failure.message).toMatch(/no sandbox.*container.*sandbox: off/);
  });
});

describe("slots", () => {
  it("queue a turn visibly, give it up on interrupt, and evict an idle agent", async () => {
    bench.configure({ maxAgents: 1 });
    const [first, second, third] = [open(), open(), open()];
    const running = await first.begin();
    const dropped = second.ask();
    const queued = third.begin();
    await waitFor("the queue", () => third.activities.length > 0);
    await second.interrupt();
    expect(await dropped).toMatchObject({ interrupted: true, usage: { turns: 0 } });
    await running.end();
    await queued;
    expect(third.activities).toEqual(["queued", "busy"]);
    expect(processesWith(running.env.HOME)).toEqual([]);
  });

  it("let an agent start ahead only while one is free, and take that one back first", async () => {
    bench.configure({ maxAgents: 2 });
    const [idle, ahead, tooMany, later] = [open(), open(), open(), open()];
    const isUp = ({ spec }) => processesWith(`sandboxes/${spec.key}`).length > 0;
    const turn = await idle.begin();
    await turn.end();
    await turn.outcome;
    ahead.warm();
    await waitFor("the start ahead", () => isUp(ahead));
    tooMany.warm();
    await later.begin();
    expect([idle, ahead, tooMany].map(isUp)).toEqual([true, false, false]);
    expect(await ahead.transcript()).toEqual([]);
  });

  it("stay with an agent that is still starting ahead once its turn has come", async () => {
    bench.configure({ maxAgents: 1 });
    const [ahead, later] = [open(), open()];
    ahead.warm();
    const first = ahead.begin();
    await setImmediate();
    const second = later.begin();
    expect(await Promise.race([first, second])).toMatchObject({ mission: ahead.spec.mission });
    await (await first).end();
    await second;
    expect([ahead.activities, later.activities]).toEqual([["busy"], ["queued", "busy"]]);
  });

  it("give a started agent its first prompt under the name that it has by then", async () => {
    const agent = open();
    agent.warm();
    agent.spec.author = { role: "pod", name: "named-later" };
    expect(await agent.begin()).toMatchObject({ name: "named-later", prompt: "Fresh. Go on." });
  });

  it("are given up after idleSeconds", async () => {
    bench.configure({ idleSeconds: 0.05 });
    const turn = await open().begin();
    expect(processesWith(turn.env.HOME)).not.toEqual([]);
    await turn.end();
    await waitFor("the process to end", () => processesWith(turn.env.HOME).length === 0);
  });
});

describe("tools", () => {
  const toolbox = {
    tools: { echo: tool("Echoes.", { text: z.string() }) },
    async call(_name, { text }) {
      if (text === "throw") throw new Error(`lost ${SECRET}`);
      return text === "no" ? refuse("round-sealed", "Sealed.") : { length: text.length };
    },
  };

  it("answer with JSON or a refusal, for as long as the token lives", async () => {
    const agent = open(toolbox);
    const turn = await agent.begin();
    expect(await turn.tools()).toEqual(["echo"]);
    expect(await turn.call("echo", { text: SECRET })).toEqual({ length: "[redacted]".length });
    expect(await turn.call("echo", { text: "no" })).toEqual({ refused: "round-sealed", message: "Sealed." });
    expect(await turn.call("echo", { text: 1 })).toMatchObject({ refused: "invalid-input", message: expect.stringContaining("text") });
    expect(await turn.call("echo", { text: "throw" })).toMatchObject({
      refused: "fault",
      message: expect.stringContaining("lost [redacted]"),
    });
    for (const name of ["merge_agent", "constructor"]) expect((await turn.call(name)).refused).toBe("unknown-tool");
    expect(processesWith(turn.server.headers[0].value.slice(7))).toEqual([]);
    await agent.close();
    await expect(turn.tools()).rejects.toThrow("HTTP 401");
  });

  it("reach an agent that has only stdio servers", async () => {
    const server = new ToolServer(bench.secrets, bench.runtime.log);
    await server.listen();
    const { command, args, env } = server.declaration(server.admit(toolbox), false);
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport({ command, args, env: Object.fromEntries(env.map(({ name, value }) => [name, value])) }));
    expect((await client.callTool({ name: "echo", arguments: { text: "four" } })).content[0].text).toBe('{"length":4}');
    await client.close();
    server.close();
  });
});

it("grants permission requests inside the sandbox", async () => {
  expect(await (await open().begin()).askPermission("rm -r build")).toBe("allow_once");
});
