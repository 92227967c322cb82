// The usual steps of a round. Each takes the Captain's open turn, and gives the one that is open afterwards.

/** Ends the Captain's turn and gives its next, or the next whose prompt has `pattern`. */
export async function nextTurn(fleet, turn, pattern) {
  await turn.end();
  return fleet.captain(turn.mission, turn.project).turn(pattern);
}

/** Asks for something, and gives the Captain's first turn. */
export async function toFirstTurn(fleet, project, text = "Add a health endpoint") {
  return fleet.captain(await fleet.ask(project, text), project).turn();
}

/** A person writes to the mission. Gives the Captain's turn that has the message. */
export async function followUp(fleet, turn, text) {
  if (turn.open) await turn.end();
  await fleet.followUp(turn.mission, text);
  return fleet.captain(turn.mission, turn.project).turn(text);
}

export async function approvePlan(fleet, turn, plan = "One Pod makes the change.") {
  await turn.must("propose_plan", { plan });
  await fleet.approve(await fleet.request(turn.mission, "plan", turn.project));
  return nextTurn(fleet, turn);
}

/** Spawns a Pod that commits `files` and reports. */
export async function reportPod(fleet, turn, name = "worker", files = { [`${name}.txt`]: `${turn.mission}\n` }) {
  await turn.must("spawn_agent", { name, brief: `Write ${Object.keys(files).join(", ")}.` });
  const pod = await fleet.pod(turn.mission, turn.project, name).turn();
  const summary = `Committed ${await pod.commit(files)}.`;
  await pod.must("report", { summary });
  await pod.end();
  return nextTurn(fleet, turn, summary);
}

/** Spawns a Pod that commits `files`, and merges it, waiting for `verify` if there is one. */
export async function mergePod(fleet, turn, name = "worker", files) {
  turn = await reportPod(fleet, turn, name, files);
  const { status } = await turn.must("merge_agent", { names: [name] });
  if (status === "merged") return turn;
  await fleet.untilPod(turn.mission, turn.project, name, "merged");
  return nextTurn(fleet, turn);
}

/** Opens the pull request and ends the turn. Gives the sealed round, as in `fleet status`. */
export async function deliver(fleet, turn, { title = "Add a health endpoint", body = "Adds it." } = {}) {
  await turn.must("open_pull_request", { title, body });
  await turn.end();
  return fleet.round(turn.mission, turn.project);
}

/** Approves the project's merge request, and gives the round once it has landed. */
export async function land(fleet, mission, project, number) {
  number ??= (await fleet.round(mission, project)).number;
  await fleet.approve(await fleet.request(mission, "merge", project));
  return fleet.untilRound(mission, project, "merged", number);
}

/** A new mission, brought to an approved plan. Gives the Captain's open turn. */
export async function toApprovedPlan(fleet, project, { text, plan } = {}) {
  return approvePlan(fleet, await toFirstTurn(fleet, project, text), plan);
}

/** A new mission, brought to a merged Pod. Gives the Captain's open turn. */
export async function toMergedPod(fleet, project, { name, files, ...options } = {}) {
  return mergePod(fleet, await toApprovedPlan(fleet, project, options), name, files);
}

/** A new mission, brought to a sealed pull request. `turn` is the Captain's last, which has ended. */
export async function toSealed(fleet, project, options = {}) {
  const turn = await toMergedPod(fleet, project, options);
  return { mission: turn.mission, turn, round: await deliver(fleet, turn, options) };
}
