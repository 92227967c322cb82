import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { ServiceName } from "../../../shared/protocol/subjects.ts";
import { liveSupervision } from "../../../shared/runtime/supervision.ts";
import type { Context } from "../context.ts";
import { checkFormat, stampFormat } from "../home-format.ts";
import { requireHome } from "../supervisor/lock.ts";
import { serviceNamed } from "./cluster.ts";

const NEEDS: Partial<Record<ServiceName, string[]>> = { captain: ["FLEET_REDIS_URL"], gateway: ["FLEET_TOKEN"] };

/** Runs one service in this process. Restarting it is left to systemd, Docker or Kubernetes. */
export async function runAlone({ home, env, installDir }: Context, written: string): Promise<void> {
  const service = serviceNamed(written);
  const missing = ["FLEET_NATS_URL", "FLEET_NATS_PASSWORD", ...(NEEDS[service] ?? [])].filter((name) => !env[name]?.trim());
  if (missing.length > 0) {
    throw new Error(
      `Set ${missing.join(" and ")} to run ${service} alone: see docs/operations.md. \`fleet up\` runs everything on one machine.`,
    );
  }
  if (liveSupervision(home)) throw new Error(`\`fleet up\` is running in ${home.root}. Stop it, or choose another FLEET_HOME.`);
  checkFormat(home);
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  // A second pod service would take the first one's checkouts for leftovers.
  if (service === "pod") requireHome(home, "Give each pod service a FLEET_HOME of its own.");
  stampFormat(home);
  env.FLEET_CLUSTERED = "1";
  await import(pathToFileURL(join(installDir, `${service}.mjs`)).href);
}
