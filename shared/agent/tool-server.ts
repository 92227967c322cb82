import type { McpServer } from "@agentclientprotocol/sdk/unstable";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema, type Tool as Listed } from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { z } from "zod";
import { causeOf, explain, isRefusal, refuse } from "../protocol/refusal.ts";
import type { Tools } from "../protocol/tools.ts";
import type { Secrets } from "../runtime/secrets.ts";
import type { ConversationSpec } from "./conversation.ts";

const NAME = "fleet";
export const TOKEN_VARIABLE = "FLEET_TOOL_TOKEN";

/** For an agent that has only stdio servers. The server keeps no session and answers in JSON, so each line is one POST. */
const BRIDGE = `const { FLEET_TOOL_URL: url, ${TOKEN_VARIABLE}: token } = process.env;
const headers = { authorization: "Bearer " + token, "content-type": "application/json", accept: "application/json, text/event-stream" };
require("node:readline").createInterface({ input: process.stdin }).on("line", async (body) => {
  const answer = body && (await (await fetch(url, { method: "POST", headers, body })).text());
  if (answer) console.log(answer);
});`;

export type Toolbox = Pick<ConversationSpec, "tools" | "call"> & { ids: object };

const listOf = (tools: Tools): Listed[] =>
  Object.entries(tools).map(([name, { description, input }]) => ({
    name,
    description,
    inputSchema: z.toJSONSchema(input, { io: "input", target: "draft-7" }) as Listed["inputSchema"],
  }));

/** Fleet's tools over MCP, on loopback. A bearer token names one conversation, and with it the tools and who is calling. */
export class ToolServer {
  private readonly toolboxes = new Map<string, Toolbox>();
  /** Shared, because making one costs more than a whole call. */
  private readonly jsonSchemaValidator = new AjvJsonSchemaValidator();
  private readonly http = createServer((request, response) => {
    this.serve(request, response).catch((err: unknown) => {
      this.log.warn({ err }, "a tool request failed");
      response.destroy();
    });
  });

  constructor(
    private readonly secrets: Secrets,
    private readonly log: Logger,
  ) {}

  async listen(): Promise<void> {
    // An agent that reuses a connection just as it is closed would lose the call.
    this.http.keepAliveTimeout = 0;
    await once(this.http.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.http.close().closeAllConnections();
  }

  admit(toolbox: Toolbox): string {
    const token = randomBytes(24).toString("hex");
    this.toolboxes.set(token, toolbox);
    return token;
  }

  revoke(token: string): void {
    this.toolboxes.delete(token);
  }

  /** How an agent reaches the tools. */
  declaration(token: string, http: boolean): McpServer {
    const url = `http://127.0.0.1:${(this.http.address() as AddressInfo).port}/mcp`;
    if (http) return { type: "http", name: NAME, url, headers: [{ name: "Authorization", value: `Bearer ${token}` }] };
    const env = Object.entries({ FLEET_TOOL_URL: url, [TOKEN_VARIABLE]: token }).map(([name, value]) => ({ name, value }));
    return { name: NAME, command: process.execPath, args: ["-e", BRIDGE], env };
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const token = request.headers.authorization?.replace(/^Bearer /i, "") ?? "";
    const toolbox = this.toolboxes.get(token);
    if (!toolbox) return void response.writeHead(401).end("This token names no open conversation.");
    if (request.method !== "POST") return void response.writeHead(405, { allow: "POST" }).end();

    const server = new Server({ name: NAME, version: "1" }, { capabilities: { tools: {} }, jsonSchemaValidator: this.jsonSchemaValidator });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listOf(toolbox.tools) }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
      const result = await this.call(toolbox, token, params.name, params.arguments ?? {});
      return {
        content: [{ type: "text", text: JSON.stringify(this.secrets.redactAll(result)) }],
        ...(isRefusal(result) && { isError: true }),
      };
    });
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    response.on("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }

  private async call(toolbox: Toolbox, token: string, name: string, input: unknown): Promise<object> {
    const { tools } = toolbox;
    if (!Object.hasOwn(tools, name))
      return refuse("unknown-tool", `You have no tool "${name}". Yours are: ${Object.keys(tools).join(", ")}.`);
    const parsed = tools[name]!.input.safeParse(input);
    if (!parsed.success) return refuse("invalid-input", `${explain(parsed.error)}. Mend the input and call ${name} again.`);
    try {
      const safe: unknown = JSON.parse(JSON.stringify(this.secrets.redactAll(parsed.data)).replaceAll(token, "[redacted]"));
      return await toolbox.call(name, safe);
    } catch (err) {
      this.log.error({ err, ...toolbox.ids, tool: name }, "a tool failed");
      return refuse("fault", `${name} failed: ${causeOf(err)}\nIt may have taken effect. Check, then try again.`);
    }
  }
}
