import { createInterface } from "node:readline/promises";

/** Asks for one line. Gives undefined when input ends or `signal` aborts. Ctrl-C ends the program as it does elsewhere. */
export function prompt(question: string, signal?: AbortSignal): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  return new Promise<string | undefined>((resolve) => {
    terminal.once("close", () => resolve(undefined));
    terminal.once("SIGINT", () => process.kill(process.pid, "SIGINT"));
    terminal.question(question, { signal }).then(
      (answer) => resolve(answer.trim()),
      () => resolve(undefined),
    );
  }).finally(() => terminal.close());
}

export const confirm = async (question: string): Promise<boolean> => /^(y|yes|)$/i.test((await prompt(`${question} [Y/n] `)) ?? "no");
