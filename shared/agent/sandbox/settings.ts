import { join } from "node:path";
import { urlPasswords } from "./environment.ts";
import { textOf } from "./paths.ts";

const PLAIN = [
  ".config/pip/pip.conf",
  ".pip/pip.conf",
  ".config/uv/uv.toml",
  ".cargo/config.toml",
  ".config/go/env",
  ".yarnrc",
  ".yarnrc.yml",
];
const CREDENTIAL = /^[^=:]*(token|password|_auth|AuthIdent)\w*"?\s*[=: ]/i;
/** A login to one of these can publish a package or push to a repository. */
const PUBLIC_REGISTRY = /^(registry\.npmjs\.org|registry\.yarnpkg\.com|npm\.pkg\.github\.com)$/;

const GIT_CONFIG = "[user]\n\tname = Fleet\n\temail = fleet@localhost\n[core]\n\teditor = true\n";
const GIT_LFS =
  '[filter "lfs"]\n\tclean = git-lfs clean -- %f\n\tsmudge = git-lfs smudge -- %f\n\tprocess = git-lfs filter-process\n\trequired = true\n';

export interface Settings {
  /** By path in the private home. */
  files: Record<string, string>;
  secrets: string[];
  /** Files that the settings name. */
  readable: string[];
}

/** An .npmrc with only the logins of the private registries that it installs from. */
export function safeNpmrc(text: string): string {
  const hosts = [...text.matchAll(/^\s*(?:@[^:\s]+:)?registry\s*=\s*["']?https?:\/\/([^/\s"']+)/gm)].map((match) => match[1]!);
  const keeps = (line: string): boolean => {
    const host = /^\s*\/\/([^/]+)\//.exec(line)?.[1];
    return host === undefined
      ? !/^\s*([#;]|(prefix|cache)\s*=)/.test(line) && !CREDENTIAL.test(line)
      : hosts.includes(host) && !PUBLIC_REGISTRY.test(host);
  };
  return text.split(/\r?\n/).filter(keeps).join("\n");
}

export const npmrcSecrets = (text: string): string[] =>
  [...text.matchAll(/(?:_authToken|_auth|_password)\s*=\s*["']?([^\s"'$][^\s"']*)/g)].map((match) => match[1]!);

/** What a private home starts with: a git identity, and the person's package registry settings. */
export function settingsFrom(home: string, hasLfs: boolean): Settings {
  const files: Record<string, string> = { ".gitconfig": GIT_CONFIG + (hasLfs ? GIT_LFS : "") };
  for (const name of PLAIN) {
    const lines = textOf(join(home, name))?.split(/\r?\n/);
    if (lines) files[name] = lines.filter((line) => !CREDENTIAL.test(line)).join("\n");
  }
  const npmrc = textOf(join(home, ".npmrc"));
  if (npmrc !== undefined) files[".npmrc"] = safeNpmrc(npmrc);
  const all = Object.values(files).join("\n");
  return {
    files,
    secrets: [...npmrcSecrets(npmrc ?? ""), ...urlPasswords(all)],
    readable: [...all.matchAll(/^\s*(?:cafile|cert|cainfo)\s*=\s*"?(\/[^"\n]+?)"?\s*$/gm)].map((match) => match[1]!),
  };
}
