import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Environment, Git } from "../../../shared/git/run.ts";
import { causeOf } from "../../../shared/protocol/refusal.ts";
import type { Login } from "./credentials.ts";

const WITH_SCHEME = /^[a-z][a-z0-9+.-]*:\/\//i;
const SCP_LIKE = /^(?:[^@/\s]+@)?([^:/\s]+):\/?(.+)$/;
const TOKEN_LIKE = /^[\w-]{20,}$/;
const OWNER_AND_REPO = /^(\w[\w-]*\/[\w.-]+?)(?:\.git)?\/?$/;

/** Somewhere that git can clone from. */
export interface Address {
  url: string;
  local: boolean;
  /** What was written into the URL, and has been taken out of it. */
  login?: Login;
}

export const isUrl = (source: string): boolean => WITH_SCHEME.test(source) || SCP_LIKE.test(source);

/** The host that serves a GitHub's pages and repositories. */
export function webHost(apiUrl: string): string {
  const { host, pathname } = new URL(apiUrl);
  return pathname === "/" ? host.replace(/^api\./, "") : host;
}

/** owner/repo, if that is what was written, with or without the GitHub's host before it. */
export function shorthandOf(source: string, apiUrl: string): string | undefined {
  const host = `${webHost(apiUrl)}/`;
  return OWNER_AND_REPO.exec(source.toLowerCase().startsWith(host) ? source.slice(host.length) : source)?.[1];
}

/** The repository that a URL names on this GitHub. `page` is set for the address of a page within it. */
export function repositoryAt(written: string, apiUrl: string): { name: string; page: boolean } | undefined {
  const text = WITH_SCHEME.test(written) ? written : written.replace(SCP_LIKE, "ssh://$1/$2");
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  const github = webHost(apiUrl);
  // SSH has a port of its own; two HTTP ports are two servers.
  const [host, wanted] = url.protocol.startsWith("http") ? [url.host, github] : [url.hostname, github.replace(/:\d+$/, "")];
  if (![wanted, `www.${wanted}`, `ssh.${wanted}`].includes(host.toLowerCase())) return undefined;
  const parts = url.pathname.split("/").filter(Boolean);
  const name = OWNER_AND_REPO.exec(parts.slice(0, 2).join("/"))?.[1];
  return name === undefined ? undefined : { name, page: parts.length > 2 || url.search !== "" || url.hash !== "" };
}

/** Reads a URL, or a path that may be relative to `folder`. */
export function addressOf(written: string, folder: string): Address {
  if (/^file:\/\//i.test(written)) return { url: fileURLToPath(written), local: true };
  if (!isUrl(written)) return { url: resolve(folder, written), local: true };
  if (!/^https?:\/\//i.test(written)) return { url: written, local: false };
  if (!URL.canParse(written)) throw new Error("The source is not a valid URL. Correct it in fleet.yaml.");
  const url = new URL(written);
  // A user name alone is for the user's own credential helper, unless it is long enough to be a token.
  if (!url.password && !TOKEN_LIKE.test(url.username)) return { url: url.href, local: false };
  const login = { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
  url.username = url.password = "";
  return { url: url.href, local: false, login };
}

/** The top of the repository that holds a folder: its working copy, or the repository itself if it is bare. */
export async function repositoryRoot(folder: string, env: Environment): Promise<string> {
  const next = "Set the project's `source` in fleet.yaml to a git repository: a path, a URL or owner/repo.";
  if (!existsSync(folder)) throw new Error(`${folder} does not exist. ${next}`);
  const git = new Git(folder, env);
  const inside = await git.text(["rev-parse", "--is-inside-work-tree"]).catch((cause: unknown) => {
    const problem = /not a git repository|not a directory/i.test(causeOf(cause))
      ? "is not a git repository"
      : `cannot be read (${causeOf(cause)})`;
    throw new Error(`${folder} ${problem}. ${next}`, { cause });
  });
  return git.text(["rev-parse", inside === "true" ? "--show-toplevel" : "--absolute-git-dir"]);
}

/** A working copy's origin as it is written, and as git reads it after `insteadOf`. */
export async function originOf(root: string, env: Environment): Promise<{ written: string; effective: string } | undefined> {
  const git = new Git(root, env);
  // A bare repository is there to be pushed to, whatever it was first cloned from.
  if ((await git.text(["rev-parse", "--is-bare-repository"])) === "true") return undefined;
  const [written] = await git.lines(["config", "--get-all", "remote.origin.url"], { allow: [1] });
  if (!written) return undefined;
  const effective = await git.text(["remote", "get-url", "origin"]);
  return { written, effective: effective.replace(/^~(?=\/)/, () => env.HOME ?? "~") };
}
