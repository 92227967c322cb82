import type { McpServer } from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { z } from "zod";
import type { Entry } from "../../../../shared/protocol/entry.ts";
import { isRefusal } from "../../../../shared/protocol/refusal.ts";
import type { SortieStatus } from "../../../../shared/protocol/status.ts";
import type { CAPTAIN_TOOLS, POD_TOOLS } from "../../../../shared/protocol/tools.ts";

type Offered = typeof CAPTAIN_TOOLS & typeof POD_TOOLS;

export type Heard = Pick<Entry, "seq" | "kind" | "text">;

/** Fleet's tools, as any agent reaches them. */
export class FleetTools {
  private constructor(private readonly client: Client) {}

  static async connect(servers: McpServer[]): Promise<FleetTools> {
    const server = servers.find(({ name }) => name === "fleet");
    if (!server || !("url" in server)) throw new Error("Fleet offered no tool server over HTTP.");
    const headers = Object.fromEntries(server.headers.map(({ name, value }) => [name, value]));
    const client = new Client({ name: "scripted", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } }));
    return new FleetTools(client);
  }

  /** A refusal throws, unless its code is `expected`. */
  async call<Tool extends keyof Offered>(name: Tool, input: z.input<Offered[Tool]["input"]>, expected: string[] = []): Promise<unknown> {
    const { content } = await this.client.callTool({ name, arguments: input });
    const result: unknown = JSON.parse((content as { text: string }[])[0]!.text);
    if (isRefusal(result) && !expected.includes(result.refused)) throw new Error(`${name} was refused: ${result.message}`);
    return result;
  }

  async sorties(): Promise<SortieStatus[]> {
    return ((await this.call("status", {})) as { sorties: SortieStatus[] }).sorties;
  }

  async channel(arbitration?: string): Promise<Heard[]> {
    return ((await this.call("read_channel", { after: 0, arbitration })) as { entries: Heard[] }).entries;
  }
}
