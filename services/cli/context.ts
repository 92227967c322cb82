import type { Home } from "../../shared/runtime/home.ts";
import type { Output } from "./terminal/output.ts";

/** What every command starts with. */
export interface Context {
  home: Home;
  env: NodeJS.ProcessEnv;
  /** The folder of the built programs. */
  installDir: string;
  out: Output;
}
