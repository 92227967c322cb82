#!/usr/bin/env node
import { Home } from "../../shared/runtime/home.ts";
import { buildProgram } from "./program.ts";
import { Output } from "./terminal/output.ts";

const { env } = process;
const out = new Output(env);

// A reader such as `head` may leave before the output ends.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

try {
  await buildProgram({ home: Home.from(env), env, installDir: import.meta.dirname, out }).parseAsync();
} catch (error) {
  out.warn(error instanceof Error ? error.message : String(error));
  process.exitCode = 1;
}
