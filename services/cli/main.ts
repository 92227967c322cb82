#!/usr/bin/env node
import { buildProgram } from "./program.ts";
import { run } from "./run.ts";

await run(process.env, import.meta.dirname, (context) => buildProgram(context).parseAsync());
