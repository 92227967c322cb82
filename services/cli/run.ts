import { Home } from "../../shared/runtime/home.ts";
import type { Context } from "./context.ts";
import { Output } from "./terminal/output.ts";

/** Runs a command. A failure puts its cause on stderr and sets the exit code. */
export async function run(env: NodeJS.ProcessEnv, installDir: string, command: (context: Context) => Promise<unknown>): Promise<void> {
  const out = new Output(env);
  // A reader such as `head` may leave before the output ends.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));
  try {
    await command({ home: Home.from(env), env, installDir, out });
  } catch (error) {
    out.warn(error instanceof Error ? error.message : String(error));
    process.exitCode = 1;
  }
}
