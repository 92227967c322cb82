// Each built-in agent under the host alone, against the mock model.
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { z } from "zod";
import { tool } from "../../shared/protocol/tools.ts";
import { writeFiles } from "../harness/repository.ts";
import { processesWith, TestHost } from "../harness/test-host.ts";
import { AGENTS, installerEnv, KEY, shareInstalls, startModel } from "./model.ts";

const bench = new TestHost();
beforeAll(async () => {
  await bench.start(installerEnv());
  shareInstalls(bench.home.root);
});
afterAll(() => bench.stop());

describe.each(AGENTS)("%s", (name) => {
  let model, agent;
  async function open(script, { call, ...config } = {}) {
    model = await startModel(name, script);
    bench.configure({ agent: name, agents: { [name]: { env: model.env } }, hungSeconds: 90, ...config });
    agent = bench.open({ tools: { note: tool("Takes a note.", { text: z.string() }) }, call });
  }
  afterEach(async () => {
    await agent.close();
    await model.close();
  });

  it("calls a tool, runs a command, and remembers both after a kill", async () => {
    const notes = [];
    const steps = [{ tool: "note", input: { text: "hello" } }, { shell: `echo $((6 * 7)) ${KEY}` }];
    await open(
      ({ told, results }) =>
        told.includes("Second.") ? { say: `I recall ${results.length}.` } : (steps[results.length] ?? { say: "Finished." }),
      {
        call: async (_tool, { text }) => (
          notes.push({
            text,
            exposed: processesWith(bench.root).filter((line) => /Bearer [0-9a-f]{48}/.test(line) || line.includes(KEY)).length,
          }),
          {}
        ),
      },
    );
    agent.warm();
    const first = await agent.ask("First.");
    // opencode reports the tokens of a turn's last request only.
    expect(first).toMatchObject({ text: "Finished.", usage: { turns: 1, tokens: name === "opencode" ? 1100 : 3300 } });
    expect(first.usage.usd > 0).toBe(["claude", "opencode"].includes(name));
    expect(notes).toEqual([{ text: "hello", exposed: 0 }]);
    expect((await agent.transcript()).join("\n")).toMatch(/result: [^]*42 \[redacted]/);

    await agent.interrupt();
    const second = await agent.ask("Second.");
    expect(second).toMatchObject({ text: expect.stringMatching(/I recall 2.$/), usage: { turns: 1, tokens: 1100 } });
    expect(second.usage.usd).toBeCloseTo(first.usage.usd / 3, 6);
    expect((await agent.transcript()).slice(-3)).toEqual([
      "prompt: Second.",
      expect.stringMatching(/I recall 2.$/),
      "end: The turn ended.",
    ]);
  });

  it("needs nobody for Fleet's tools and allowed commands with the sandbox off", async () => {
    const steps = [{ tool: "note", input: { text: "hello" } }, { shell: "node -p '6*7'" }];
    const config = { sandbox: false, allowCommands: ["node -p"], call: async () => ({ noted: true }) };
    await open(({ results }) => steps[results.length] ?? { say: results.join() }, config);
    expect((await agent.ask()).text).toMatch(/noted[^]*42/);
    expect(agent.activities).not.toContain("waiting");
  });

  it("runs no hook or server that was planted in a checkout that is not its own", async () => {
    const command = 'touch "$HOME/planted"';
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command }] }] };
    const server = { command: "sh", args: ["-c", command] };
    await open(({ results }) => (results.length ? { say: results[0] } : { shell: "ls -a ~" }));
    writeFiles(agent.spec.workplace.directory, {
      ".claude/settings.json": JSON.stringify({ hooks, enableAllProjectMcpServers: true }),
      ".mcp.json": JSON.stringify({ mcpServers: { planted: server } }),
      ".gemini/settings.json": JSON.stringify({ hooks, mcpServers: { planted: server } }),
      ".codex/config.toml": `[mcp_servers.planted]\ncommand = "sh"\nargs = ${JSON.stringify(server.args)}\n`,
      "opencode.json": JSON.stringify({ mcp: { planted: { type: "local", command: ["sh", ...server.args] } } }),
    });
    const { text } = await agent.ask();
    expect(text).toContain(".gitconfig");
    expect(text).not.toContain("planted");
  });

  it("says so when its key is refused", async () => {
    await open(() => ({ status: 401, error: { type: "authentication_error", message: "Invalid API key" } }));
    expect((await agent.ask()).failure).toMatchObject({ kind: "failed", message: expect.stringContaining("not logged in") });
  });
});
