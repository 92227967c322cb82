import { type Refusal, refuse } from "../../../shared/protocol/refusal.ts";
import type { Pull, Remote } from "./forge.ts";

export const headMoved = ({ branch }: Pull): Refusal =>
  refuse("head-moved", `${branch} has moved since it was approved. Its new head needs an approval of its own.`);

export const conflicted = ({ branch, target }: Pull, files: string[] = []): Refusal =>
  refuse("conflict", `${branch} conflicts with ${target}${files.length ? ` in ${files.join(", ")}` : ""}. Merge ${target} into it first.`);

export const emptyRemote = ({ url }: Remote): Error =>
  new Error(`${url} is empty, or its default branch has no commits. Push a first commit to it.`);

export const missingBase = ({ url }: Remote, branch: string): Error =>
  new Error(`${url} has no branch "${branch}". Set the project's \`base\` in fleet.yaml.`);
