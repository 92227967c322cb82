import * as acp from "@agentclientprotocol/sdk/unstable";
import { Readable, Writable } from "node:stream";
import { setImmediate as handlersDone } from "node:timers/promises";
import type { Prompt } from "./conversation.ts";
import { AgentFailure, exited } from "./failures.ts";
import type { Profile } from "./profiles/profile.ts";
import type { ProcessTree } from "./sandbox/process-tree.ts";

const VERSION = 1;
const EXIT_MS = 1000;

export interface Listener {
  /** Anything at all came from the agent. */
  alive(): void;
  update(update: acp.SessionUpdate): void;
  permit(request: acp.RequestPermissionRequest): Promise<boolean>;
}

export interface Opening {
  directory: string;
  tools(http: boolean): acp.McpServer;
  /** The session to resume. */
  previous?: string;
}

/** One agent process and its ACP session. */
export class Session {
  id = "";
  /** Whether `open` got as far as asking for the previous session. */
  resuming = false;
  private capabilities: acp.AgentCapabilities = {};
  private readonly connection: acp.ClientConnection;

  constructor(
    readonly profile: Profile,
    readonly tree: ProcessTree,
    listener: Listener,
  ) {
    this.connection = acp
      .client({ name: "fleet" })
      .onNotification("session/update", ({ params }) => {
        listener.alive();
        // Until the session is open, updates replay its history.
        if (this.id) listener.update(params.update);
      })
      .onRequest("session/request_permission", async ({ params }) => {
        const kinds = (await listener.permit(params)) ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
        const [option] = kinds.flatMap((kind) => params.options.filter((each) => each.kind === kind));
        return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
      })
      .connect(acp.ndJsonStream(Writable.toWeb(tree.stdin), Readable.toWeb(tree.stdout) as ReadableStream<Uint8Array>));
    void tree.ended.then(() => this.connection.close());
  }

  /** Resolves to whether the previous session goes on. */
  async open({ directory, tools, previous }: Opening): Promise<boolean> {
    const { agent } = this.connection;
    const hello = await this.answer(
      agent.request("initialize", { protocolVersion: VERSION, clientInfo: { name: "fleet", version: "1" }, clientCapabilities: {} }),
    );
    if (hello.protocolVersion !== VERSION) {
      throw new AgentFailure(
        "failed",
        `The agent ${this.profile.name} speaks ACP version ${hello.protocolVersion}. Use a release that speaks version ${VERSION}.`,
      );
    }
    this.capabilities = hello.agentCapabilities ?? {};
    const { mcpCapabilities, sessionCapabilities, loadSession } = this.capabilities;
    const settings = { cwd: directory, mcpServers: [tools(mcpCapabilities?.http === true)], _meta: this.profile.sessionMeta };
    const method = sessionCapabilities?.resume ? "session/resume" : loadSession ? "session/load" : undefined;
    if (previous !== undefined && method) {
      this.resuming = true;
      try {
        await this.answer(agent.request(method, { ...settings, sessionId: previous }));
        this.id = previous;
        return true;
      } catch (error) {
        // An expired login is no reason to give up the session.
        if (!(error instanceof acp.RequestError) || error.code === acp.RequestError.authRequired().code) throw error;
      }
    }
    this.id = (await this.answer(agent.request<acp.NewSessionResponse>("session/new", settings))).sessionId;
    return false;
  }

  async setMode(modeId: string): Promise<void> {
    await this.answer(this.connection.agent.request("session/set_mode", { sessionId: this.id, modeId }));
  }

  prompt({ text, images = [] }: Prompt, _meta: Record<string, unknown>): Promise<acp.PromptResponse> {
    const shown = this.capabilities.promptCapabilities?.image ? images : [];
    const note =
      shown.length < images.length ? `\n\n(${images.length} attached image(s) are left out, because you cannot take images.)` : "";
    const prompt: acp.ContentBlock[] = [
      { type: "text", text: text + note },
      ...shown.map(({ mimeType, data }) => ({ type: "image" as const, mimeType, data: Buffer.from(data).toString("base64") })),
    ];
    return this.answer(this.connection.agent.request("session/prompt", { sessionId: this.id, prompt, _meta }));
  }

  /** Waits for a reply, and for the updates sent before it. A lost connection is explained by how the process ended. */
  private async answer<T>(request: Promise<T>): Promise<T> {
    try {
      return await request;
    } catch (error) {
      if (error instanceof acp.RequestError || !this.connection.signal.aborted) throw error;
      const timer = setTimeout(() => void this.tree.kill(), EXIT_MS);
      const code = await this.tree.ended.finally(() => clearTimeout(timer));
      throw exited(this.profile.name, code, this.tree.output);
    } finally {
      await handlersDone();
    }
  }
}
