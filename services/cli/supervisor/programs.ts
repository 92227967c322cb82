import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import which from "which";

/** Debian installs nats-server outside an ordinary user's PATH. */
const SYSTEM_FOLDERS = ["/usr/local/sbin", "/usr/sbin"];

export const INSTALL_COMMAND = `node ${JSON.stringify(fileURLToPath(new URL("../deploy/install-servers.js", import.meta.url)))}`;

export const findProgram = (name: string, env: NodeJS.ProcessEnv): string | null =>
  which.sync(name, { nothrow: true, path: [env.PATH, ...SYSTEM_FOLDERS].join(delimiter) });

export function requireProgram(name: string, env: NodeJS.ProcessEnv): string {
  const path = findProgram(name, env);
  if (!path) throw new Error(`${name} is not installed. Install Fleet's servers with: ${INSTALL_COMMAND}`);
  return path;
}

/** The version in what a program prints for `--version`. */
export const versionIn = (text: string): string => /\d+(\.\d+)+/.exec(text)?.[0] ?? "0";
