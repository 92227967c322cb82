// A mock model for the real agents: aimock speaks each provider's API, and a script decides what the model does next.
import { LLMock } from "@copilotkit/aimock";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { allowedVariables } from "../../shared/agent/sandbox/environment.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const KEY = "dummy-key-for-the-mock-model";

/** Each agent's names for its tools, and the settings that point it at `url`. */
const DIALECTS = {
  claude: {
    shell: (command) => ["Bash", { command }],
    tool: (name) => `mcp__fleet__${name}`,
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_MAX_RETRIES: "0" }),
  },
  codex: {
    shell: (cmd) => ["exec_command", { cmd, yield_time_ms: 30_000 }],
    tool: (name) => `mcp__fleet__${name}`,
    env: (url) => ({
      OPENAI_API_KEY: KEY,
      MODEL_PROVIDER: "mock",
      CODEX_CONFIG: JSON.stringify({
        model: "mock",
        model_providers: { mock: { name: "mock", base_url: `${url}/v1`, wire_api: "responses", requires_openai_auth: true } },
      }),
    }),
  },
  gemini: {
    shell: (command) => ["run_shell_command", { command }],
    tool: (name) => `mcp_fleet_${name}`,
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_MODEL: "gemini-2.5-pro" }),
  },
  opencode: {
    shell: (command) => ["bash", { command, description: "Run" }],
    tool: (name) => `fleet_${name}`,
    env: (url) => ({
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: "mock/mock",
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: KEY },
            models: { mock: { cost: { input: 1, output: 1 }, limit: { context: 200_000, output: 8000 } } },
          },
        },
      }),
    }),
  },
};
export const AGENTS = Object.keys(DIALECTS);

const textOf = ({ content }) => (Array.isArray(content) ? content.map(({ text }) => text ?? "").join("\n") : (content ?? ""));
const USAGE = { input_tokens: 1000, output_tokens: 100, prompt_tokens: 1000, completion_tokens: 100, total_tokens: 1100 };

/** Agents install under .cache/, so that only the first run downloads them. */
export function shareInstalls(home) {
  const folder = join(ROOT, ".cache/agents/installed");
  mkdirSync(folder, { recursive: true });
  symlinkSync(folder, join(home, "installed"));
}

/**
 * `script({told, results, midTurn})` gives `{shell}`, `{tool, input}`, `{say}` or `{error, status}`. `told` is everything that the
 * conversation has been prompted with, `results` are those of all its tool calls, and `midTurn` says that the last one
 * has just come back. `env` points the agent at this model.
 */
export async function startModel(agent, script) {
  const dialect = DIALECTS[agent];
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  mock.on({ predicate: () => true }, ({ messages, tools }) => {
    // Agents also ask for titles and summaries, with no tools.
    if (!tools?.length) return { content: "A title" };
    const by = (role) => messages.filter((message) => message.role === role).map(textOf);
    const midTurn = messages.findLast(({ role }) => role === "assistant")?.tool_calls?.length > 0;
    const step = script({ told: by("user").join("\n"), results: by("tool"), midTurn });
    if (step.error) return { error: step.error, status: step.status };
    const usage = { ...USAGE, promptTokenCount: 1000, candidatesTokenCount: 100, totalTokenCount: 1100 };
    if (step.say) return { content: step.say, usage };
    const [name, input] = step.shell ? dialect.shell(step.shell) : [dialect.tool(step.tool), step.input ?? {}];
    return { toolCalls: [{ name, arguments: JSON.stringify(input) }], usage };
  });
  await mock.start();

  // In front of aimock, because Codex names MCP tools by namespace. As the agents' proxy, it also keeps them off the network.
  const relay = async (request, response) => {
    if (!request.url.startsWith("/")) return response.writeHead(403).end();
    const sent = await readText(request);
    const answer = await fetch(mock.url + request.url, {
      method: request.method,
      headers: { "content-type": "application/json" },
      body: sent || undefined,
    });
    const body = await answer.text();
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "text/plain" });
    response.end(agent === "codex" ? body.replaceAll('"name":"mcp__fleet__', '"namespace":"mcp__fleet","name":"') : body);
  };
  // An agent may still be asking when the model closes. A broken exchange is then the agent's to see.
  const front = createServer((request, response) => relay(request, response).catch((error) => response.destroy(error)));
  front.on("connect", (_request, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  await once(front.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${front.address().port}`;
  return {
    env: { ...dialect.env(url), HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: "127.0.0.1,localhost" },
    async close() {
      front.close().closeAllConnections();
      await mock.stop();
    },
  };
}

/** What npm needs of this machine's environment to reach its registry. No key is among it. */
export const installerEnv = () => allowedVariables(process.env, []);
