// Bundles the CLI, each service and the console into one folder: `node scripts/build.js [FOLDER]`, by default dist/.
import { build } from "esbuild";
import { chmodSync, cpSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2] ?? join(root, "dist"));

const entryPoints = {
  fleet: "services/cli/main.ts",
  "scripted-agent": "services/cli/demo/agent/main.ts",
  ...Object.fromEntries(["operator", "captain", "pod", "council", "slack", "gateway"].map((name) => [name, `services/${name}/main.ts`])),
};

const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node20.19", logLevel: "warning" };

rmSync(outdir, { recursive: true, force: true });
await build({
  ...common,
  entryPoints,
  outdir,
  outExtension: { ".js": ".mjs" },
  splitting: true,
  format: "esm",
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: { js: 'import { createRequire as fleetCreateRequire } from "node:module"; const require = fleetCreateRequire(import.meta.url);' },
});
// The launcher answers `fleet status` from one CommonJS file, which Node starts faster, and hands the rest to fleet.mjs.
await build({ ...common, entryPoints: ["services/cli/launcher/main.ts"], outfile: join(outdir, "fleet.cjs"), format: "cjs" });
const browser = join(root, "services/gateway/console/browser");
await build({
  ...common,
  entryPoints: { main: join(browser, "main.tsx"), style: join(browser, "styles/style.css"), icon: join(browser, "icon.svg") },
  outdir: join(outdir, "console/assets"),
  platform: "browser",
  target: ["chrome123", "firefox128", "safari17.5"],
  format: "esm",
  minify: true,
  loader: { ".woff2": "file", ".svg": "copy" },
  // The Markdown parser's browser build decodes entities through innerHTML, which the console's policy forbids.
  conditions: ["worker", "module"],
});
cpSync(join(browser, "index.html"), join(outdir, "console/index.html"));
cpSync(join(root, "node_modules/@fontsource-variable/inter/LICENSE"), join(outdir, "console/assets/inter-LICENSE.txt"));
cpSync(join(root, "instructions"), join(outdir, "instructions"), { recursive: true });
chmodSync(join(outdir, "fleet.cjs"), 0o755);
