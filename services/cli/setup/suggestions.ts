import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseJson } from "../../../shared/bus/streams.ts";
import { readIfPresent } from "../../../shared/runtime/supervision.ts";

export interface Commands {
  setup?: string;
  verify?: string;
}

/** By the file that gives a toolchain away. The first that a repository has is taken. */
const TOOLCHAINS: Record<string, Commands> = {
  "pnpm-lock.yaml": { setup: "pnpm install --frozen-lockfile", verify: "pnpm test" },
  "yarn.lock": { setup: "yarn install --frozen-lockfile", verify: "yarn test" },
  "bun.lock": { setup: "bun install --frozen-lockfile", verify: "bun run test" },
  "package-lock.json": { setup: "npm ci", verify: "npm test" },
  "package.json": { setup: "npm install --no-package-lock", verify: "npm test" },
  "Cargo.toml": { setup: "cargo fetch", verify: "cargo test" },
  "go.mod": { setup: "go mod download", verify: "go test ./..." },
  "uv.lock": { setup: "uv sync", verify: "uv run pytest" },
  "poetry.lock": { setup: "poetry install", verify: "poetry run pytest" },
  "Gemfile.lock": { setup: "bundle install", verify: "bundle exec rake test" },
  "mix.exs": { setup: "mix deps.get", verify: "mix test" },
  gradlew: { verify: "./gradlew test" },
  "pom.xml": { verify: "mvn --batch-mode test" },
  "pyproject.toml": { verify: "python3 -m pytest" },
};
const RUNS_A_SCRIPT = /^(npm|pnpm|yarn|bun) /;
const Manifest = z.object({ scripts: z.object({ test: z.string() }) });

export function suggestCommands(root: string): Commands {
  const text = (file: string): string => readIfPresent(join(root, file)) ?? "";
  const { setup, verify } = Object.entries(TOOLCHAINS).find(([file]) => existsSync(join(root, file)))?.[1] ?? {};
  const script = Manifest.safeParse(parseJson(Buffer.from(text("package.json")))).data?.scripts.test;
  // `npm init` writes a test script that always fails.
  const works = verify && (!RUNS_A_SCRIPT.test(verify) || (script && !script.includes("no test specified")));
  const target = /^(test|check)\s*:(?!=)/m.exec(text("Makefile"))?.[1];
  return { setup, verify: works ? verify : target && `make ${target}` };
}
