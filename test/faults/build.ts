// The test-only build: the shipped one, with tripwire.ts linked into each service. A mutant also has one safeguard taken out.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { SERVICES } from "../../shared/protocol/subjects.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Each is a list of `[file, pattern, replacement]`. */
export const MUTANTS = {
  fence: [
    ["shared/git/fence.ts", /verify \$\{LOCAL_REF\} \$\{this\.local\}\\n/, ""],
    ["shared/git/fence.ts", /`--force-with-lease=\$\{ref\}:\$\{expected\}`/, '"--force"'],
  ],
  epoch: [["shared/bus/streams.ts", /expect: \{ lastSubjectSequence: last \}/, '...(!subject.includes("ledger.project") && { $& })']],
  seal: [
    ["services/captain/rules/rounds.ts", /export function sealOf.*\{/, '$& if (round.state === "sealed") return undefined;'],
    ["services/captain/rules/rounds.ts", /export function planGateOf.*\{/, '$& if (draft.round.state === "sealed") return undefined;'],
  ],
};

const TRIPWIRE = ["shared/runtime/service.ts", /^/, 'import "../../test/faults/tripwire.ts";'];

function edited(file, edits) {
  return edits.reduce(
    (source, [, pattern, replacement]) => {
      if (!pattern.test(source)) throw new Error(`${file} no longer has ${pattern}. Bring test/faults/build.ts up to date.`);
      return source.replace(pattern, replacement);
    },
    readFileSync(join(ROOT, file), "utf8"),
  );
}

/** Copies the build in `shipped` to `outdir`, and replaces its services. */
export async function buildWithTripwire(shipped, outdir, mutant) {
  const edits = [TRIPWIRE, ...(mutant ? MUTANTS[mutant] : [])];
  const sources = new Map(
    edits.map(([file]) => [
      join(ROOT, file),
      edited(
        file,
        edits.filter(([each]) => each === file),
      ),
    ]),
  );
  const setup = (plugin) =>
    plugin.onLoad({ filter: /\/(services|shared)\/.*\.ts$/ }, ({ path }) =>
      sources.has(path) ? { contents: sources.get(path), loader: "ts" } : undefined,
    );
  cpSync(shipped, outdir, { recursive: true });
  await build({
    absWorkingDir: ROOT,
    entryPoints: Object.fromEntries(SERVICES.map((name) => [name, `services/${name}/main.ts`])),
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    logLevel: "warning",
    banner: { js: 'import { createRequire as testCreateRequire } from "node:module"; const require = testCreateRequire(import.meta.url);' },
    plugins: [{ name: "tripwire", setup }],
  });
  return outdir;
}
