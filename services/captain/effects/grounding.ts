import { rm } from "node:fs/promises";
import { basename } from "node:path";
import { accepted } from "../../../shared/bus/calls.ts";
import { isEndedSortie, type Sortie } from "../../../shared/protocol/sortie.ts";
import { shortCommit } from "../../../shared/protocol/names.ts";
import type { Captain } from "../captain.ts";
import { activeRound, allPods, hasOpenPull, roundOf } from "../rules/lookup.ts";
import { baseRound } from "../rules/rounds.ts";
import { useWaiver } from "./requests.ts";
import { watchSortie } from "./watching.ts";

/** Where a Captain reads what the mission's other projects have delivered. */
export const siblingsFolder = ({ worktree }: Sortie): string => `${worktree}.mission`;

/** Gives a new round its starting commit, by what the forge says at this moment. */
async function findBase(captain: Captain, mission: string): Promise<void> {
  const { number, head } = activeRound(captain.sortie(mission));
  if (head !== null) return;
  const repository = await captain.repository();
  await watchSortie(captain, mission);
  const base = await repository.refresh();
  const parent = captain.sortie(mission).rounds.findLast(hasOpenPull);
  await captain.decide(mission, (draft) => {
    if (parent) baseRound(draft, number, parent.pushed!.head, parent.number, `round ${parent.number}, whose pull request is still open`);
    else baseRound(draft, number, base.commit, null, `origin/${base.branch} at ${shortCommit(base.commit)}`);
  });
}

/** A sortie's folders are those of the home that its Captain is in now. */
async function moveIn(captain: Captain, mission: string): Promise<Sortie> {
  const { home, host } = captain.station.runtime;
  const sortie = captain.sortie(mission);
  const worktree = home.worktree(captain.name, mission);
  if (sortie.worktree === worktree) return sortie;
  const here = allPods(sortie).filter((pod) => pod.host === host);
  const pods = Object.fromEntries(here.map((pod) => [pod.id, home.path("projects", captain.name, "pods", basename(pod.worktree))]));
  await captain.decide(mission, (draft) => draft.add({ type: "home-changed", worktree, pods }));
  return captain.sortie(mission);
}

/** A round's branch, and the way to ask the ledger for its head at the last moment. */
function tipOf(captain: Captain, mission: string, number: number): [branch: string, head: () => string] {
  const { branch, head } = roundOf(captain.sortie(mission), number);
  return [branch, () => captain.ledger.open(mission)?.rounds[number - 1]!.head ?? head!];
}

/** Moves a round's local branch to the head that the ledger has. */
export async function placeBranch(captain: Captain, mission: string, number: number): Promise<void> {
  const tip = tipOf(captain, mission, number);
  await (await captain.repository()).placeBranch(...tip);
}

/** Moves a round's local branch, and shows it in the integration worktree. */
export async function placeWorktree(captain: Captain, mission: string, number: number): Promise<void> {
  const { worktree } = captain.sortie(mission);
  const tip = tipOf(captain, mission, number);
  await (await captain.repository()).placeWorktree(worktree, ...tip);
}

/** Makes the active round ready for work: it has a base, and the integration worktree shows its head. */
export async function ground(captain: Captain, mission: string): Promise<void> {
  const before = captain.ledger.open(mission);
  if (!before || isEndedSortie(before)) return;
  const sortie = await moveIn(captain, mission);
  if (activeRound(sortie).head === null) await captain.onBranch(mission, () => findBase(captain, mission));
  await useWaiver(captain, mission);
  const { number, head } = activeRound(captain.sortie(mission));
  if (head !== null) await placeWorktree(captain, mission, number);
}

/** Gives back what an ended sortie held, once its agents are done. */
export async function vacate(captain: Captain, mission: string): Promise<void> {
  const isDue = (sortie: Sortie | undefined): boolean =>
    sortie?.vacating === true && sortie.captain.turn === null && allPods(sortie).every(({ life }) => life === "archived");
  // On the turns' lane, so that a follow-up's first turn cannot start in a worktree that is being removed.
  await captain.lanes.run(`turn ${mission}`, async () => {
    if (!isDue(captain.ledger.open(mission))) return;
    const sortie = await moveIn(captain, mission);
    const conversation = captain.conversations.get(mission);
    captain.conversations.delete(mission);
    await conversation?.close();
    await captain.station.agents.forget(conversationKey(captain, mission));
    if (sortie.rounds.some(({ head }) => head !== null)) {
      await (
        await captain.repository()
      ).removeWorktree(
        sortie.worktree,
        sortie.rounds.map(({ branch }) => branch),
      );
    }
    await rm(siblingsFolder(sortie), { recursive: true, force: true });
    if (sortie.left)
      accepted(await captain.bus.calls.call("operator", "leave", { mission, member: { role: "captain", name: captain.name } }));
    await captain.decide(mission, (draft) => void (draft.sortie.vacating && draft.add({ type: "worktree-removed" })));
  });
}

export const conversationKey = (captain: Captain, mission: string): string => `captain-${captain.name}-${mission}`;
