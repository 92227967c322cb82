// An ACP agent that does as a test tells it. Each prompt opens one connection to the test, whose port is the first argument.
// It has no dependencies, because a test run starts it hundreds of times. The test's side is turn.ts.
import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [port, ...flags] = process.argv.slice(2);
const AUTH_REQUIRED = { code: -32000, message: "Authentication required" };
const sessionsFolder = join(homedir(), ".puppet");

const sessions = new Map();
const awaited = new Map();
let requestsSent = 0;

const onLines = (input, handle) =>
  createInterface({ input })
    .on("line", (line) => handle(JSON.parse(line)))
    .on("error", () => {});
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const notify = (sessionId, update) => send({ method: "session/update", params: { sessionId, update } });
const save = (sessionId) => writeFileSync(join(sessionsFolder, sessionId), JSON.stringify(sessions.get(sessionId).memory));

function shell(command, cwd, input) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", ["-c", command], { cwd });
    const result = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) child[stream].setEncoding("utf8").on("data", (text) => (result[stream] += text));
    child.stdin.on("error", () => {}).end(input);
    child.on("error", (error) => resolve({ code: 127, stdout: "", stderr: error.message }));
    child.on("close", (code) => resolve({ code, ...result }));
  });
}

function prompt({ sessionId, prompt: blocks, _meta }) {
  const receivedAt = Number(process.hrtime.bigint()) / 1e6;
  const session = sessions.get(sessionId);
  const { cwd, mcpServers, memory } = session;
  const test = connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
  const tell = (message) => test.write(`${JSON.stringify(message)}\n`);
  test.on("error", () => process.exit(1));
  tell({ receivedAt, blocks, identity: _meta.fleet, cwd, mcpServers, env: process.env, sessionId, earlierTurns: memory.turns++ });
  save(sessionId);

  return new Promise((resolve, reject) => {
    session.cancel = () => resolve({ stopReason: "cancelled" });
    const orders = {
      sh: ({ command, input }) => shell(command, cwd, input),
      update: (update) => notify(sessionId, update),
      request: ({ method, params }) =>
        new Promise((answer) => {
          awaited.set(++requestsSent, answer);
          send({ id: requestsSent, method, params: { sessionId, ...params } });
        }),
      ignoreCancel: () => void (session.cancel = () => {}),
      crash: ({ stderr }) => process.stderr.write(stderr, () => process.exit(1)),
      fail: reject,
      end({ text, usage, stopReason }) {
        if (text) notify(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
        if (!usage) return resolve({ stopReason });
        const { tokens = 0, usd = 0 } = usage;
        memory.usd += usd;
        save(sessionId);
        notify(sessionId, { sessionUpdate: "usage_update", used: tokens, size: 200_000, cost: { amount: memory.usd, currency: "USD" } });
        resolve({ stopReason, usage: { totalTokens: tokens, inputTokens: tokens, outputTokens: 0 } });
      },
    };
    onLines(test, async ({ id, order, input }) => {
      const result = await orders[order](input);
      if (test.writable) tell({ id, result });
    });
  }).finally(() => test.end());
}

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    agentInfo: { name: "puppet", version: "1" },
    agentCapabilities: {
      loadSession: !flags.includes("--forgetful"),
      mcpCapabilities: { http: true },
      promptCapabilities: { image: true },
    },
    authMethods: [],
  }),
  "session/new"({ cwd, mcpServers }) {
    if (flags.includes("--logged-out")) throw AUTH_REQUIRED;
    const sessionId = `${Date.now()}-${sessions.size}`;
    sessions.set(sessionId, { cwd, mcpServers, memory: { turns: 0, usd: 0 } });
    mkdirSync(sessionsFolder, { recursive: true });
    save(sessionId);
    return { sessionId };
  },
  "session/load"({ sessionId, cwd, mcpServers }) {
    sessions.set(sessionId, { cwd, mcpServers, memory: JSON.parse(readFileSync(join(sessionsFolder, sessionId), "utf8")) });
    notify(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "(replayed history)" } });
    return {};
  },
  "session/prompt": prompt,
  "session/cancel": ({ sessionId }) => sessions.get(sessionId)?.cancel?.(),
};

onLines(process.stdin, async ({ id, method, params, result, error }) => {
  if (!method) return awaited.get(id)(result ?? { error });
  try {
    if (!methods[method]) throw { code: -32601, message: `Method not found: ${method}` };
    const answer = await methods[method](params);
    if (id !== undefined) send({ id, result: answer });
  } catch ({ code, message, data }) {
    if (id !== undefined) send({ id, error: { code: typeof code === "number" ? code : -32603, message, data } });
  }
}).on("close", () => process.exit(0));
