// An ACP agent that answers every prompt with one word. A prompt that ends with "Take N ms." is answered after that time.
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";

const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Done." } };
const RESULTS = {
  initialize: { protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } } },
  "session/new": { sessionId: "1" },
};

createInterface({ input: process.stdin }).on("line", async (text) => {
  const { id, method, params } = JSON.parse(text);
  if (method !== "session/prompt") return void process.stdout.write(line({ id, result: RESULTS[method] }));
  const ms = Number(/Take (\d+) ms\.\s*<\/entry>$/.exec(params.prompt[0].text)?.[1]);
  if (ms > 0) await delay(ms);
  process.stdout.write(
    line({ method: "session/update", params: { sessionId: "1", update } }) + line({ id, result: { stopReason: "end_turn" } }),
  );
});
