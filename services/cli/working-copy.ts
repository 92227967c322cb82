import { Git } from "../../shared/git/run.ts";
import type { WorkingCopy } from "../../shared/protocol/api.ts";

/** The repository that holds the current folder, if any does. */
export async function workingCopy(env: NodeJS.ProcessEnv): Promise<WorkingCopy | undefined> {
  const git = new Git(".", env);
  const [root, origin] = await Promise.all([
    git.text(["rev-parse", "--show-toplevel"], { allow: [128] }),
    git.text(["remote", "get-url", "origin"], { allow: [2, 128] }),
  ]);
  return root ? { root, origin: origin || undefined } : undefined;
}
