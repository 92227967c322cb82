import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { textOf } from "./sandbox/paths.ts";

const Remembered = z.object({
  agent: z.string().optional(),
  session: z.string().optional(),
  /** Whether the session has acted on a prompt, and so has its instructions. */
  briefed: z.boolean().default(false),
  /** The session's running cost, as far as turns have reported it. */
  usd: z.number().default(0),
  /** Permission requests that are open. */
  requests: z.array(z.string()).default([]),
});
type Remembered = z.infer<typeof Remembered>;

/** What Fleet must know of a conversation after any kill. It lies beside the private home, out of the agent's reach. */
export class Memory {
  private readonly file: string;
  private state: Remembered;

  constructor(folder: string) {
    this.file = join(folder, "session.json");
    try {
      this.state = Remembered.parse(JSON.parse(textOf(this.file) ?? "{}"));
    } catch {
      this.state = Remembered.parse({});
    }
  }

  get now(): Readonly<Remembered> {
    return this.state;
  }

  update(change: Partial<Remembered>): void {
    const next = { ...this.state, ...change };
    if (JSON.stringify(next) === JSON.stringify(this.state)) return;
    writeFileSync(`${this.file}.draft`, JSON.stringify(next));
    renameSync(`${this.file}.draft`, this.file);
    this.state = next;
  }
}
