// Bundles the CLI and each service into one folder: `node scripts/build.js [FOLDER]`, by default dist/.
import { build } from "esbuild";
import { chmodSync, cpSync, existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2] ?? join(root, "dist"));

const entryPoints = {
  fleet: "services/cli/main.ts",
  "scripted-agent": "services/cli/demo/agent/main.ts",
  ...Object.fromEntries(["operator", "captain", "pod", "council", "slack", "gateway"].map((name) => [name, `services/${name}/main.ts`])),
};

rmSync(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: Object.fromEntries(Object.entries(entryPoints).filter(([, file]) => existsSync(join(root, file)))),
  outdir,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: { js: 'import { createRequire as fleetCreateRequire } from "node:module"; const require = fleetCreateRequire(import.meta.url);' },
  logLevel: "warning",
});
cpSync(join(root, "instructions"), join(outdir, "instructions"), { recursive: true });
if (existsSync(join(outdir, "fleet.mjs"))) chmodSync(join(outdir, "fleet.mjs"), 0o755);
