import { commitTree, isAncestor, isConflict, mergeTrees, replay, treeOf } from "../../../shared/git/history.ts";
import { causeOf, isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Round } from "../../../shared/protocol/sortie.ts";
import type { Captain } from "../captain.ts";
import { DeposedError } from "../ledger.ts";
import type { Repository } from "../repository.ts";
import { beginDelivery, dropDelivery, mayDeliver, nothingToDeliver, pullOf, realign, seal } from "../rules/deliveries.ts";
import { activeRound, roundOf } from "../rules/lookup.ts";
import { leakIn } from "./leaks.ts";
import { openArbitrationOf, survey } from "./neighbours.ts";
import { changesBetween, describePull, templateOf } from "./pull-request-text.ts";
import { alignment, restackAdvice, targetOf } from "./stacking.ts";
import { watchSortie } from "./watching.ts";

type Delivered = { number: number; url: string };

/** Merges in what a person pushed to the round's branch, so that the next push overwrites nothing. */
async function takeIn({ git }: Repository, { head, pushed, branch }: Round): Promise<string | Refusal> {
  if (!pushed || pushed.taken || (await isAncestor(git, pushed.head, head!))) return head!;
  if (await isAncestor(git, head!, pushed.head)) return pushed.head;
  // After a forced push, a merge would bring back what the person took out.
  const forced = pushed.over !== undefined && !(await isAncestor(git, pushed.over, pushed.head));
  const result = forced ? await replay(git, pushed.over!, head!, pushed.head) : await mergeTrees(git, head!, pushed.head);
  if (!isConflict(result)) return forced ? result : commitTree(git, result, [head!, pushed.head], `Merge what was pushed to ${branch}`);
  return refuse(
    "conflict",
    `Someone pushed to the branch, and that conflicts in: ${result.conflicts.join(", ")}. Have a Pod run \`git merge origin/${branch}\`, resolve it, commit and report.`,
  );
}

/** Brings the active round up to date with the remote, checks it, and records the intent to deliver. */
async function prepare(captain: Captain, mission: string, title: string, body: string): Promise<Refusal | undefined> {
  const refusal = (await captain.decide(mission, mayDeliver)) ?? (await openArbitrationOf(captain, mission));
  if (refusal) return refusal;
  const repository = await captain.repository();
  const { git } = repository;
  // A pull request that was merged meanwhile moves the work to a new round.
  await watchSortie(captain, mission);
  const { commit: baseHead, heads } = await repository.fetchBase();
  const current = (): Round => activeRound(captain.sortie(mission));
  const { number, branch } = current();
  const remoteHead = heads.get(branch);
  if (remoteHead && remoteHead !== current().pushed?.head) {
    await captain.decide(mission, (draft) => draft.add({ type: "branch-pushed", round: number, head: remoteHead, taken: false }));
  }

  const before = current();
  const head = await takeIn(repository, before);
  if (isRefusal(head)) return head;
  const move = await alignment(repository, captain.sortie(mission), before, head, baseHead);
  if (isConflict(move))
    return refuse("conflict", restackAdvice(await targetOf(repository, captain.sortie(mission), before), move.conflicts));
  const rewritten = move.rewritten || (head !== before.head && !(await isAncestor(git, before.head!, head)));
  const moved = await captain.decide(mission, (draft) => mayDeliver(draft) ?? realign(draft, number, before.head!, { ...move, rewritten }));
  if (moved) return moved;
  if ((await treeOf(git, move.head)) === (await treeOf(git, move.base))) return nothingToDeliver();
  const leak = await leakIn(captain, current(), move.head, "Call abandon_round, and tell the people why.");
  if (leak) return leak;

  const text = describePull(body, await templateOf(git, baseHead), (await survey(captain, mission)).mission, captain.sortie(mission));
  const changes = before.pullRequest ? `Changes since the last delivery, ${await changesBetween(git, before.pushed!.head, move.head)}` : "";
  // For an amendment the body is a comment, under the description that people may have edited.
  return captain.decide(mission, (draft) => beginDelivery(draft, move.head, { title, body: before.pullRequest ? body : text, changes }));
}

/** Finishes the intent to deliver, if the active round has one. Call it on the branch lane. */
export async function deliver(captain: Captain, mission: string): Promise<Delivered | Refusal | undefined> {
  const sortie = captain.ledger.open(mission);
  const round = sortie && activeRound(sortie);
  if (!round?.delivery) return undefined;
  const { number, branch, delivery } = round;
  const head = round.head!;
  const repository = await captain.repository();
  const { forge, fence } = repository;

  if (round.pushed?.head !== head) {
    const pushed = await fence.push(branch, head, round.pushed?.head ?? "").catch((error: unknown) => {
      if (error instanceof DeposedError) throw error;
      return causeOf(error);
    });
    if (pushed === false) {
      await captain.decide(mission, (draft) => draft.add({ type: "delivery-dropped", round: number }));
      return refuse("branch-moved", "Someone pushed to the round's branch just now. Call open_pull_request again to take that in.");
    }
    if (pushed !== true) {
      await captain.decide(mission, (draft) => dropDelivery(draft, number, pushed));
      return refuse(
        "push-rejected",
        `${pushed}\nThe round is still open, and people have been told. Call open_pull_request again once the cause is mended.`,
      );
    }
    await captain.decide(mission, (draft) => draft.add({ type: "branch-pushed", round: number, head, taken: true }));
  }

  const target = await targetOf(repository, captain.sortie(mission), round);
  const { draft, reviewers } = captain.config;
  const finish = async (opened: Delivered): Promise<Delivered> => {
    await captain.decide(mission, (each) => seal(each, number, { number: opened.number, url: opened.url, target }));
    return { number: opened.number, url: opened.url };
  };
  if (!round.pullRequest) {
    return captain.lanes.run("pull request numbers", async () =>
      finish(
        await forge.ensurePull({ ...delivery, branch, target, draft, reviewers, nextNumber: captain.ledger.project.pullRequests + 1 }),
      ),
    );
  }
  const pull = pullOf(roundOf(captain.sortie(mission), number));
  if (pull.target !== target && (await forge.look(pull)).state === "open") await forge.retarget(pull, target);
  await forge.comment(pull, `delivery-${head}`, [delivery.changes, delivery.body].filter(Boolean).join("\n\n"));
  return finish(round.pullRequest);
}

export function openPullRequest(captain: Captain, mission: string, title: string, body: string): Promise<Delivered | Refusal> {
  return captain.onBranch(mission, async () => {
    const isUnderWay = (): boolean => activeRound(captain.sortie(mission)).delivery !== null;
    try {
      return (isUnderWay() ? undefined : await prepare(captain, mission, title, body)) ?? (await deliver(captain, mission))!;
    } catch (error) {
      if (error instanceof DeposedError) throw error;
      if (isUnderWay())
        return refuse(
          "forge-unavailable",
          `${causeOf(error)}\nThe branch is pushed, and Fleet keeps trying to open the pull request. End your turn.`,
        );
      const text = `${captain.name}: the round could not be delivered. ${causeOf(error)}\nNothing is lost. Once that is mended, a follow-up delivers it.`;
      await captain.decide(mission, (draft) => draft.say({ kind: "failure", text }));
      return refuse(
        "forge-unavailable",
        `${causeOf(error)}\nThe round is still open, and people have been told. Call open_pull_request again once the cause is mended.`,
      );
    }
  });
}

/** A delivery that outlived its tool call: the Captain hears of a refusal that it would otherwise have got as the result. */
export async function finishDelivery(captain: Captain, mission: string): Promise<void> {
  const result = await captain.onBranch(mission, () => deliver(captain, mission));
  if (isRefusal(result)) await captain.decide(mission, (draft) => draft.notify(`The delivery did not go through. ${result.message}`));
}
