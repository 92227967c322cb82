import { additions } from "../../../shared/git/history.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Round } from "../../../shared/protocol/sortie.ts";
import { readCopiedFiles, secretsIn } from "../../../shared/runtime/copied-files.ts";
import type { Captain } from "../captain.ts";

/** Teaches the redactor the values in the project's copied files, and gives the files' paths. */
export async function learnCopiedFiles(captain: Captain): Promise<string[]> {
  const { home, secrets } = captain.station.runtime;
  const files = await readCopiedFiles(home, captain.name, captain.config);
  secrets.add(...secretsIn(files));
  return files.map(({ path }) => path);
}

/** Refuses commits that would publish a secret or a copied file, even if a later one takes it out again. */
export async function leakIn(captain: Captain, round: Round, commit: string, advice: string): Promise<Refusal | undefined> {
  const repository = await captain.repository();
  const published = [round.base!, `refs/remotes/origin/${await repository.baseBranch()}`, ...(round.pushed ? [round.pushed.head] : [])];
  const [copied, { paths, text }] = await Promise.all([learnCopiedFiles(captain), additions(repository.git, commit, published)]);
  const file = paths.find((path) => copied.includes(path));
  if (file)
    return refuse("secret-in-commits", `A commit holds ${file}, which is copied into checkouts and must never be committed. ${advice}`);
  if (captain.station.runtime.secrets.foundIn(text))
    return refuse("secret-in-commits", `A commit holds a secret: a token, a key, or a value from a copied file. ${advice}`);
}
