import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Builds Fleet for this run alone, so that a test never meets a stale or half-written dist/. Tests `inject("dist")`. */
export default function setup(project) {
  const dist = mkdtempSync(join(tmpdir(), "fleet-dist-"));
  execFileSync(process.execPath, ["scripts/build.js", dist], { stdio: "inherit" });
  project.provide("dist", dist);
  return () => rmSync(dist, { recursive: true, force: true });
}
