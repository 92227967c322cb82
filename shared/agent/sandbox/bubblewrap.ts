import { execFile } from "node:child_process";
import { promisify } from "node:util";
import which from "which";
import { causeOf } from "../../protocol/refusal.ts";
import { type Mount, mountArguments } from "./mounts.ts";
import { SYSTEM } from "./programs.ts";

const WAY_OUT =
  "Or run Fleet in its container (deploy/Dockerfile). To run agents without containment, set `sandbox: off` in fleet.yaml; their commands then need the Council's permission.";

// Root keeps its capabilities unless they are dropped. Grandchildren outlive Fleet without both --unshare-pid and --die-with-parent.
const ISOLATION = ["--cap-drop", "ALL", "--new-session", "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-uts"];
const OWN_FOLDERS = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"];

export function bubblewrapArguments(mounts: Mount[], directory: string): string[] {
  const system = SYSTEM.map((path): Mount => ({ path, access: "read" }));
  return [...ISOLATION, ...OWN_FOLDERS, ...mountArguments([...system, ...mounts]), "--chdir", directory, "--"];
}

export const findBubblewrap = (env: NodeJS.ProcessEnv): string | null => which.sync("bwrap", { path: env.PATH, nothrow: true });

/** Why this machine cannot contain agents, with what to do about it; undefined when it can. */
export async function sandboxProblem(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (process.platform !== "linux") return `There is no sandbox on this system: it needs Linux. Use a Linux machine. ${WAY_OUT}`;
  const bwrap = findBubblewrap(env);
  if (!bwrap) return `There is no sandbox: bwrap is not on PATH. Install the bubblewrap package. ${WAY_OUT}`;
  try {
    await promisify(execFile)(bwrap, [...bubblewrapArguments([], "/"), "/bin/sh", "-c", ":"], { env: {} });
    return undefined;
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim() || causeOf(error);
    return `The sandbox cannot start (${cause}). Allow bubblewrap to make user namespaces; on Ubuntu that takes an AppArmor profile for bwrap. ${WAY_OUT}`;
  }
}
