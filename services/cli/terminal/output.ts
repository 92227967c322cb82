import { styleText } from "node:util";
import { columns, inert, inertJson } from "./text.ts";

export type Style = Parameters<typeof styleText>[0];

/** The one way to the terminal. Colour is added here, after the text has been made inert. */
export class Output {
  json = false;

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Whether a person is there to answer. */
  get interactive(): boolean {
    return !this.json && Boolean(process.stdout.isTTY && process.stdin.isTTY);
  }

  /** Prints `value` as one line under `--json`; otherwise the text, or whatever the function prints. */
  result(value: unknown, forPeople: string | (() => void)): void {
    if (this.json) process.stdout.write(`${inertJson(value)}\n`);
    else if (typeof forPeople === "string") this.line(forPeople);
    else forPeople();
  }

  line(text = "", style?: Style): void {
    const coloured = style && process.stdout.isTTY && process.stdout.hasColors(this.env);
    process.stdout.write(`${coloured ? styleText(style, inert(text)) : inert(text)}\n`);
  }

  table(header: string[], rows: string[][], whenEmpty: string): void {
    if (rows.length === 0) return this.line(whenEmpty);
    const [first, ...rest] = columns([header, ...rows]);
    this.line(first, "dim");
    this.line(rest.join("\n"));
  }

  warn(text: string): void {
    process.stderr.write(`fleet: ${inert(text)}\n`);
  }
}
