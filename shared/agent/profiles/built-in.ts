import type { BUILT_IN_AGENTS } from "../../protocol/config.ts";
import type { Variables } from "../sandbox/environment.ts";

export interface Circumstances {
  sandbox: boolean;
  /** Whether the checkout is the agent's own. Anyone else's may hold hooks and settings that a Pod planted. */
  ownsCheckout: boolean;
  /** The variables that the agent gets from the person and from fleet.yaml. */
  env: Variables;
}

export interface BuiltIn {
  package: string;
  version: string;
  /** The program within the package. */
  bin: string;
  args: string[];
  /** Whether the package needs its install script. */
  scripts?: boolean;
  /** The variables that it takes from Fleet's environment. */
  variables: RegExp;
  /** Any one of these is a login. */
  keys: RegExp;
  /** The file that holds its login, by its usual place in a home. */
  login: string;
  /** A variable that moves the login, and the login's path under it. */
  moved?: [variable: string, path: string];
  howToLogIn: string;
  env(circumstances: Circumstances): Variables;
  /** Settings files, by path in the private home. */
  files?(circumstances: Circumstances): Record<string, string>;
  sessionMeta?(circumstances: Circumstances): Record<string, unknown>;
  /** It puts its MCP settings on a command line, but expands variables in them. */
  tokenByVariable?: boolean;
  /** Settings in a checkout that it cannot be told to ignore. They can start commands, so it sees only those of its own. */
  checkoutSettings?: string[];
  /** The session mode to choose. */
  mode?: string;
  /** Its usage for a turn covers only the last request to the model, but it sends one usage update for each. */
  countsLastRequest?: boolean;
}

export const BUILT_IN: Record<(typeof BUILT_IN_AGENTS)[number], BuiltIn> = {
  claude: {
    package: "@agentclientprotocol/claude-agent-acp",
    version: "0.117.1",
    bin: "dist/index.js",
    args: [],
    variables: /^(ANTHROPIC_\w+|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+))$/,
    keys: /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+))$/,
    login: ".claude/.credentials.json",
    moved: ["CLAUDE_CONFIG_DIR", ".credentials.json"],
    howToLogIn: "Run `claude` and log in, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN and restart Fleet.",
    // It retries in silence, even a refused key, and by default for minutes.
    env: () => ({ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", ENABLE_TOOL_SEARCH: "false", CLAUDE_CODE_MAX_RETRIES: "6" }),
    sessionMeta: ({ sandbox, ownsCheckout }) => ({
      claudeCode: { options: { settingSources: sandbox && ownsCheckout ? ["project"] : [] } },
    }),
    tokenByVariable: true,
    // In its automatic mode a model would decide what the sandbox or the Council should.
    mode: "default",
  },
  codex: {
    package: "@agentclientprotocol/codex-acp",
    // The newest release that runs on Node 20.
    version: "2.1.1",
    bin: "dist/index.js",
    args: [],
    variables: /^(OPENAI_\w+|CODEX_API_KEY)$/,
    keys: /^(OPENAI|CODEX)_API_KEY$/,
    login: ".codex/auth.json",
    moved: ["CODEX_HOME", "auth.json"],
    countsLastRequest: true,
    checkoutSettings: [".codex"],
    howToLogIn: "Run `codex login`, or set OPENAI_API_KEY and restart Fleet.",
    env: ({ sandbox, env }) => ({
      // Its own sandbox cannot start inside Fleet's.
      INITIAL_AGENT_MODE: sandbox ? "agent-full-access" : "read-only",
      ...((env.OPENAI_API_KEY ?? env.CODEX_API_KEY) && { DEFAULT_AUTH_REQUEST: JSON.stringify({ methodId: "api-key" }) }),
    }),
  },
  gemini: {
    package: "@google/gemini-cli",
    version: "0.72.0",
    bin: "bundle/gemini.js",
    args: ["--acp"],
    variables: /^(GEMINI_(API_KEY|MODEL)|GOOGLE_(API_KEY|GEMINI_BASE_URL|GENAI_USE_\w+|CLOUD_(PROJECT|LOCATION)))$/,
    keys: /^(GEMINI_API_KEY|GOOGLE_GENAI_USE_VERTEXAI)$/,
    login: ".gemini/oauth_creds.json",
    checkoutSettings: [".gemini"],
    howToLogIn: "Run `gemini` and log in, or set GEMINI_API_KEY and restart Fleet.",
    // Without the first two, its MCP tools silently vanish.
    env: () => ({ GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true", NO_BROWSER: "true" }),
    files: ({ env }) => {
      const selectedType = env.GOOGLE_GENAI_USE_VERTEXAI ? "vertex-ai" : env.GEMINI_API_KEY ? "gemini-api-key" : "oauth-personal";
      return {
        ".gemini/settings.json": JSON.stringify({ security: { auth: { selectedType } }, privacy: { usageStatisticsEnabled: false } }),
      };
    },
  },
  opencode: {
    package: "opencode-ai",
    version: "1.19.5",
    bin: "bin/opencode.exe",
    args: ["acp"],
    scripts: true,
    variables: /^(OPENCODE_CONFIG_CONTENT|(OPENCODE|ANTHROPIC|OPENAI|OPENROUTER|GOOGLE_GENERATIVE_AI)_API_KEY)$/,
    keys: /^(OPENCODE_CONFIG_CONTENT|\w+_API_KEY)$/,
    login: ".local/share/opencode/auth.json",
    moved: ["XDG_DATA_HOME", "opencode/auth.json"],
    howToLogIn: "Run `opencode auth login`, or set your provider's API key and restart Fleet.",
    env: ({ sandbox, ownsCheckout }) => ({
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      ...(!(sandbox && ownsCheckout) && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" }),
      ...(!sandbox && { OPENCODE_PERMISSION: JSON.stringify({ bash: "ask", edit: "ask" }) }),
    }),
  },
};
