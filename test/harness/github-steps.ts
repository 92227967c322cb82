// Steps for scenarios whose projects are on the GitHub stand-in.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Repository } from "./repository.ts";
import { deliver, followUp, mergePod, toFirstTurn } from "./steps.ts";
import { waitFor } from "./wait.ts";

/** Adds the project acme/NAME, without a plan gate. `repository` is a person's copy, and `hosted` is GitHub's. */
export function addHostedProject(fleet, github, project, { files, ...keys } = {}) {
  const repository = new Repository(join(fleet.root, "repositories", project), { files });
  const hosted = github.host(`acme/${project}`, repository.origin);
  fleet.addProject(project, { source: `acme/${project}`, planGate: false, ...keys });
  // Left open, they would be polled for the rest of the file.
  onTestFinished(() => hosted.pulls.filter(({ state }) => state === "open").forEach((pull) => hosted.close(pull)));
  return { repository, hosted };
}

/** A new project on GitHub, brought to a sealed pull request that adds worker.txt. */
export async function toHostedPull(fleet, github, project, keys) {
  const { repository, hosted } = addHostedProject(fleet, github, project, keys);
  const turn = await mergePod(fleet, await toFirstTurn(fleet, project));
  const round = await deliver(fleet, turn);
  const { mission } = turn;
  return {
    repository,
    hosted,
    mission,
    turn,
    round,
    pull: hosted.pull(round.pullRequest.number),
    captain: fleet.captain(mission, project),
  };
}

/** A person asks for another feature, which is delivered as the next round and adds NAME.txt. */
export async function stackRound(fleet, turn, name) {
  turn = await followUp(fleet, turn, `Now add ${name}`);
  await turn.must("start_round", { title: `Add ${name}` });
  return deliver(fleet, await mergePod(fleet, turn, name), { title: `Add ${name}` });
}

/** Waits until Fleet has begun two more looks at a pull request, and so has finished with whatever happened before. */
export async function twoLooks(github, hosted, { number }) {
  const looks = () => github.calls(new RegExp(`^GET /repos/${hosted.name}/pulls/${number}/reviews$`)).length;
  const before = looks();
  await waitFor("two more looks", () => looks() >= before + 2);
}
