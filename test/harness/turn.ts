import { dirname } from "node:path";

export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** One prompt to a puppet, open until the test ends it or Fleet interrupts it. */
export class Turn {
  #socket;
  #awaited = new Map();
  #count = 0;
  /** False once the turn has ended, for whatever reason. */
  open = true;

  constructor(socket, { receivedAt, blocks, identity, cwd, mcpServers, env, sessionId, earlierTurns }) {
    this.#socket = socket;
    /** `role`, `name`, `mission`, `project` and `transcript`. */
    Object.assign(this, identity);
    /** When the agent got the prompt: milliseconds on the machine's monotonic clock, as `process.hrtime` gives it. */
    this.receivedAt = receivedAt;
    this.blocks = blocks;
    this.prompt = blocks.flatMap((block) => block.text ?? []).join("\n");
    this.cwd = cwd;
    this.env = env;
    this.sessionId = sessionId;
    /** How many prompts this conversation has had before; 0 when it starts afresh. */
    this.earlierTurns = earlierTurns;
    this.server = mcpServers.find(({ name }) => name === "fleet");
    /** Resolves when the turn has ended, such as by `fleet stop`. */
    this.ended = new Promise((resolve) => socket.on("close", resolve)).then(() => {
      this.open = false;
      for (const { reject } of this.#awaited.values()) reject(this.#endedError());
    });
  }

  receive({ id, result }) {
    this.#awaited.get(id)?.resolve(result);
    this.#awaited.delete(id);
  }

  #endedError() {
    return new Error(`The turn of ${this.role} ${this.name} has already ended.`);
  }

  #order(order, input = {}) {
    if (!this.open) return Promise.reject(this.#endedError());
    this.#socket.write(`${JSON.stringify({ id: ++this.#count, order, input })}\n`);
    return new Promise((resolve, reject) => this.#awaited.set(this.#count, { resolve, reject }));
  }

  async #finish(order, input) {
    if (!this.open) throw this.#endedError();
    this.#socket.write(`${JSON.stringify({ order, input })}\n`);
    await this.ended;
  }

  /** An MCP request with this conversation's token, which a test can also try after the turn. Throws on an HTTP error. */
  async mcp(method, params = {}) {
    const response = await fetch(this.server.url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...Object.fromEntries(this.server.headers.map(({ name, value }) => [name, value])),
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: ++this.#count, method, params }),
    });
    const body = await response.text();
    if (!response.ok) throw new Error(`${method} gave HTTP ${response.status}: ${body}`);
    const { result, error } = JSON.parse(/^data: (.+)$/m.exec(body)?.[1] ?? body);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  }

  async tools() {
    return (await this.mcp("tools/list")).tools.map(({ name }) => name);
  }

  /** Calls one of Fleet's tools and gives its JSON, which may be a refusal. */
  async call(tool, input = {}) {
    const { content, isError = false } = await this.mcp("tools/call", { name: tool, arguments: input });
    const result = JSON.parse(content[0].text);
    if (isError !== "refused" in result) throw new Error(`${tool} set isError to ${isError} for ${content[0].text}`);
    return result;
  }

  /** Like `call`, but a refusal fails the test. */
  async must(tool, input) {
    const result = await this.call(tool, input);
    if (result.refused) throw new Error(`${tool} was refused (${result.refused}): ${result.message}`);
    return result;
  }

  /** Runs a shell command as the agent, in its sandbox: `{code, stdout, stderr, output}`. */
  async sh(command, input) {
    const result = await this.#order("sh", { command, input });
    return { ...result, output: result.stdout + result.stderr };
  }

  /** Like `sh`, but gives the trimmed stdout, and a non-zero exit fails the test. */
  async run(command, input) {
    const { code, stdout, output } = await this.sh(command, input);
    if (code !== 0) throw new Error(`\`${command}\` exited with ${code}: ${output}`);
    return stdout.trim();
  }

  /** Writes files; `null` deletes one. */
  async write(files) {
    for (const [path, content] of Object.entries(files)) {
      await this.run(
        content === null ? `rm -- ${quote(path)}` : `mkdir -p -- ${quote(dirname(path))} && cat > ${quote(path)}`,
        content ?? "",
      );
    }
  }

  /** Writes files, commits everything, and gives the commit's id. */
  async commit(files, message = `Change ${Object.keys(files).join(", ")}`) {
    await this.write(files);
    return this.run(`git add -A && git commit -q -m ${quote(message)} && git rev-parse HEAD`);
  }

  /** Sends any ACP `session/update`. An open turn sends none by itself, so to go silent is to do nothing. */
  update(update) {
    return this.#order("update", update);
  }

  say(text) {
    return this.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  }

  /** Reports a tool call as running, and gives the function that reports its end. */
  async startToolCall(title = "npm test") {
    const toolCallId = `call-${++this.#count}`;
    await this.update({
      sessionUpdate: "tool_call",
      toolCallId,
      title,
      kind: "execute",
      status: "in_progress",
      rawInput: { command: title },
    });
    return (text = "") =>
      this.update({
        sessionUpdate: "tool_call_update",
        toolCallId,
        status: "completed",
        content: [{ type: "content", content: { type: "text", text } }],
      });
  }

  /** Asks to run a command, and gives the chosen option's kind (such as `allow_once` or `reject_once`) or `cancelled`. */
  async askPermission(command, toolCall = {}) {
    const { outcome } = await this.#order("request", {
      method: "session/request_permission",
      params: {
        toolCall: { toolCallId: `call-${++this.#count}`, title: command, kind: "execute", rawInput: { command }, ...toolCall },
        options: ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind })),
      },
    });
    return outcome.optionId ?? outcome.outcome;
  }

  /** From now on the agent takes no notice of `session/cancel`. */
  ignoreCancel() {
    return this.#order("ignoreCancel");
  }

  /** `usage` is this turn's `{tokens, usd}`. */
  end({ text, usage, stopReason = "end_turn" } = {}) {
    return this.#finish("end", { text, usage, stopReason });
  }

  /** The agent's process exits. */
  crash(stderr = "The puppet crashed.\n") {
    return this.#finish("crash", { stderr });
  }

  /** Fails the prompt with `"auth"`, `"quota"`, or a JSON-RPC error `{code, message}`. */
  fail(error) {
    const known = {
      auth: { code: -32000, message: "Authentication required" },
      quota: { code: -32603, message: "Internal error: 429 You exceeded your current quota; usage limit reached" },
    };
    return this.#finish("fail", known[error] ?? error);
  }
}
