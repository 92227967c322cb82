#!/usr/bin/env node
// The `fleet` on a person's PATH. Scripts and shell prompts poll `fleet status`, so it runs from this one CommonJS file:
// Node's module loader and the other commands' definitions would cost as much again as the command itself.
import { status } from "../commands/status.ts";
import { run } from "../run.ts";

const PROGRAM = "./fleet.mjs";
const [command, mission, ...rest] = process.argv.slice(2).filter((word) => word !== "--json");

if (command === "status" && !mission?.startsWith("-") && rest.length === 0) {
  process.stdout.cork();
  void run(process.env, __dirname, (context) => {
    context.out.json = process.argv.includes("--json");
    return status(context, mission, {});
  }).then(() => {
    // One write, and leaving as soon as it is done saves Node's own tidying up.
    process.stdout.write("", () => process.exit());
    process.stdout.uncork();
  });
} else {
  void import(PROGRAM);
}
