import { changedFiles } from "../../../shared/git/history.ts";
import { isEndedRound, isEndedSortie, type Plan } from "../../../shared/protocol/sortie.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";

const EXCERPT = 600;
const MAX_PATHS = 200;
const MAX_NOTES = 10;

export interface Work {
  mission: string;
  round: number;
  title: string;
  state: string;
  plan: string | null;
  /** Files that its plan names or its branch changes. */
  files: string[];
  landsAfter: string[];
}

/** Words of a plan that look like files. */
const pathsIn = (text: string): string[] =>
  [
    ...new Set(
      text
        .split(/[^\p{L}\p{N}_@./-]+/u)
        .filter((word) => word.length < 200)
        .map((word) => word.replace(/\.+$/, "").replace(/^\.\//, "")),
    ),
  ]
    .filter((word) => /[^/.]{2}\.\p{L}\w*$|[^/]\/[^/]+\/|^\.\p{L}/u.test(word) && !word.startsWith("//"))
    .slice(0, MAX_PATHS);

export const planOf = (text: string): Plan => ({ hash: digest(text, 16), excerpt: text.slice(0, EXCERPT), paths: pathsIn(text) });

/** Every round of the project that has not ended. */
export async function workGraph(captain: Captain): Promise<Work[]> {
  const sorties = captain.ledger.project.open
    .flatMap((mission) => captain.ledger.open(mission) ?? [])
    .filter((sortie) => !isEndedSortie(sortie));
  const rounds = sorties.flatMap(({ mission, rounds }) =>
    rounds.filter((round) => !isEndedRound(round)).map((round) => ({ mission, round })),
  );
  return Promise.all(
    rounds.map(async ({ mission, round: { number, title, state, plan, base, head, after } }) => {
      const changed = base && head && base !== head ? await changedFiles((await captain.repository()).git, base, head) : [];
      const files = [...new Set([...changed, ...(plan?.paths ?? [])])].slice(0, MAX_PATHS);
      return { mission, round: number, title, state, plan: plan?.excerpt ?? null, files, landsAfter: after.map(({ project }) => project) };
    }),
  );
}

/** What the Council should know of the project's other work before it approves a plan. */
export async function overlapsOf(captain: Captain, mission: string, { paths }: Plan): Promise<string[]> {
  const others = (await workGraph(captain)).filter((work) => work.mission !== mission);
  const notes = others.flatMap((work) => {
    const shared = work.files.filter((file) =>
      paths.some((path) => file === path || file.endsWith(`/${path}`) || path.endsWith(`/${file}`)),
    );
    return shared.length > 0 ? [`Overlaps with mission ${work.mission} (${work.title}) in ${shared.slice(0, MAX_NOTES).join(", ")}.`] : [];
  });
  return notes.slice(0, MAX_NOTES);
}
