import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { App, Octokit } from "octokit";
import type { Environment } from "../../../../shared/git/run.ts";
import { causeOf } from "../../../../shared/protocol/refusal.ts";
import { webHost } from "../source.ts";

const RESTART = "then run `fleet down` and `fleet up`";
const GH_TIMEOUT_MS = 10_000;
export const REQUEST_TIMEOUT_MS = 30_000;

/** Octokit would resend a failed write, and would sleep through a rate limit for longer than a lease lasts. */
export const octokitFor = (baseUrl: string): typeof Octokit =>
  Octokit.defaults({
    baseUrl,
    userAgent: "fleet",
    retry: { enabled: false },
    throttle: { enabled: false },
    log: { debug() {}, info() {}, warn() {}, error() {} },
    request: { fetch: (url: string, init: RequestInit) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }) },
  });

export interface SignIn {
  token(repository: string): Promise<string>;
  /** Drops a token that GitHub has turned down, and says how to get a good one. */
  rejected(): string;
}

/** The first that is set up of: a GitHub App, GITHUB_TOKEN, the `gh` login. */
export function signIn(apiUrl: string, env: Environment): SignIn {
  if (env.GITHUB_APP_ID) return asApp(apiUrl, env.GITHUB_APP_ID.trim(), env.GITHUB_APP_PRIVATE_KEY);
  const token = env.GITHUB_TOKEN?.trim();
  if (!token) return asGhUser(webHost(apiUrl), env);
  return {
    token: () => Promise.resolve(token),
    rejected: () => `GITHUB_TOKEN has expired or is wrong. Set a new one, ${RESTART}.`,
  };
}

function asGhUser(host: string, env: Environment): SignIn {
  let token: Promise<string> | undefined;
  const ask = (): Promise<string> =>
    promisify(execFile)("gh", ["auth", "token", "--hostname", host], { env, timeout: GH_TIMEOUT_MS }).then(
      ({ stdout }) => stdout.trim(),
      (cause: unknown) => {
        token = undefined;
        throw new Error(`Fleet is not signed in to ${host}. Run \`gh auth login\`; or set GITHUB_TOKEN, ${RESTART}.`, { cause });
      },
    );
  return {
    token: () => (token ??= ask()),
    rejected() {
      token = undefined;
      return "The `gh` login has expired. Run `gh auth login`.";
    },
  };
}

function asApp(apiUrl: string, appId: string, privateKey: string | undefined): SignIn {
  const installations = new Map<string, number>();
  let app: App | undefined;
  const forget = (): void => {
    app = undefined;
    installations.clear();
  };
  const check = `Check GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY (the text of the .pem file), ${RESTART}.`;
  return {
    async token(repository) {
      if (!privateKey) throw new Error(`GITHUB_APP_ID is set without GITHUB_APP_PRIVATE_KEY. ${check}`);
      const [owner, repo] = repository.split("/") as [string, string];
      try {
        const { octokit } = (app ??= new App({ appId, privateKey, Octokit: octokitFor(apiUrl) }));
        const installationId = installations.get(repository) ?? (await octokit.rest.apps.getRepoInstallation({ owner, repo })).data.id;
        installations.set(repository, installationId);
        // Octokit keeps the token until shortly before it expires.
        return ((await octokit.auth({ type: "installation", installationId })) as { token: string }).token;
      } catch (cause) {
        installations.delete(repository);
        const { status } = cause as { status?: number };
        if (status === 404) throw new Error(`GitHub App ${appId} is not installed on ${repository}. Install it there.`, { cause });
        const next = status !== undefined && status >= 500 ? "Try again shortly." : check;
        throw new Error(`Cannot sign in as GitHub App ${appId}: ${causeOf(cause)}. ${next}`, { cause });
      }
    },
    rejected() {
      forget();
      return "The GitHub App's token has expired or was revoked. Try again; Fleet will ask for a new one.";
    },
  };
}
