import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { git, Repository, writeFiles } from "../harness/repository.ts";
import { approvePlan, nextTurn, toFirstTurn } from "../harness/steps.ts";
import { interleave, now, percentile, printFact, printRow, timed } from "./measure.ts";
import { REPOSITORIES } from "./stage.ts";

const SETUP = "node -e 0";
const VERIFY = "sleep 2";

const shell = (command, cwd) => execFileSync("sh", ["-c", command], { cwd });

/** The same repository again, for doing by hand what Fleet does. */
const byHand = (fleet, size, name) => new Repository(join(fleet.root, name), { files: REPOSITORIES[size] });

function commitOn(repository, branch, from, file) {
  repository.git("switch", "-q", "-C", branch, from);
  writeFiles(repository.path, { [file]: `${now()}\n` });
  repository.git("add", "-A");
  repository.git("commit", "-q", "-m", "Change");
  repository.git("switch", "-q", "main");
}

/** A worktree, its setup and an agent with a session, with no sandbox and no Fleet. */
async function startByHand(fleet, repository, name) {
  const folder = join(fleet.root, name);
  const { command, args } = fleet.puppets.agent();
  let agent;
  const sample = await timed(async () => {
    repository.git("worktree", "add", "-q", "--no-track", "-b", name, folder, "main");
    shell(SETUP, folder);
    agent = spawn(command, args, { cwd: folder, env: fleet.env });
    const replies = createInterface({ input: agent.stdout });
    for (const method of ["initialize", "session/new"]) {
      agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { cwd: folder, mcpServers: [] } })}\n`);
      await once(replies, "line");
    }
  });
  agent.stdin.end();
  rmSync(folder, { recursive: true });
  return sample;
}

export async function spawning(stage) {
  for (const size of Object.keys(REPOSITORIES)) {
    const fleet = await stage.fleet();
    const repository = byHand(fleet, size, "by-hand");
    for (const [project, planGate, target] of [
      ["prepared", true, 0.2],
      ["unprepared", false, 1.2],
    ]) {
      fleet.addProject(project, { files: REPOSITORIES[size], setup: SETUP, planGate });
      const spawnPod = async () => {
        let turn = await toFirstTurn(fleet, project);
        if (planGate) turn = await approvePlan(fleet, turn);
        await delay(planGate ? 2000 : 100);
        const start = now();
        await turn.must("spawn_agent", { name: "worker", brief: "Write it." });
        const { receivedAt } = await fleet.pod(turn.mission, project, "worker").turn();
        await fleet.json("archive", turn.mission);
        return receivedAt - start;
      };
      const samples = await interleave({ runs: 8, warmUp: 1, restMs: 500 }, spawnPod, (run) =>
        startByHand(fleet, repository, `${project}${run}`),
      );
      printRow(`\`spawn_agent\` to the Pod's brief, ${project} (${size})`, samples, target);
    }
    await stage.clear();
  }
}

/** Has a Pod commit a change and report it. */
async function work(fleet, turn, name, tool) {
  await turn.must(tool, { name, brief: "Change it.", text: "Change it." });
  const pod = await fleet.pod(turn.mission, turn.project, name).turn();
  await pod.commit({ [`${name}.txt`]: `${now()}\n` });
  const sample = await timed(() => pod.must("report", { summary: "Done." }));
  await pod.end();
  return sample;
}

export async function merging(stage) {
  for (const size of Object.keys(REPOSITORIES)) {
    const fleet = await stage.fleet();
    fleet.addProject("plain", { files: REPOSITORIES[size], planGate: false });
    const repository = byHand(fleet, size, "by-hand");
    const start = repository.head();
    const mergeByHand = (branch) => repository.git("merge", "-q", "--no-ff", "-m", "Merge", branch);

    // Two Pods take turns, so that no merge is a fast-forward.
    const turn = await toFirstTurn(fleet, "plain");
    for (const name of ["pod0", "pod1"]) await work(fleet, turn, name, "spawn_agent");
    await turn.must("merge_agent", { names: ["pod0", "pod1"] });
    const merge = async (run) => {
      await work(fleet, turn, `pod${run % 2}`, "message_agent");
      await delay(50);
      return timed(() => turn.must("merge_agent", { names: [`pod${run % 2}`] }));
    };
    const baseline = (run) => (commitOn(repository, "side", start, `side${run}.txt`), timed(() => mergeByHand("side")));
    printRow(`\`merge_agent\` without \`verify\` (${size})`, await interleave({ runs: 30, warmUp: 4, restMs: 150 }, merge, baseline), 0.75);

    fleet.addProject("verified", { files: REPOSITORIES[size], planGate: false, verify: VERIFY, maxPods: 8 });
    const names = Array.from({ length: 8 }, (_, n) => `pod${n}`);
    const batch = async () => {
      let captain = await toFirstTurn(fleet, "verified");
      for (const name of names) await work(fleet, captain, name, "spawn_agent");
      captain = await nextTurn(fleet, captain);
      const begun = now();
      await captain.must("merge_agent", { names });
      return (await nextTurn(fleet, captain, "verify passed")).receivedAt - begun;
    };
    const oneByOne = () => {
      for (const name of names) commitOn(repository, name, start, `${name}.txt`);
      return timed(() => names.forEach((name) => (mergeByHand(name), shell(VERIFY, repository.path))));
    };
    printRow(`eight Pods with a 2 s \`verify\` (${size})`, await interleave({ runs: 1, warmUp: 0 }, batch, oneByOne), 0.25);
    await stage.clear();
  }
}

/** The remaining steps from a request to a pull request, and what a feature costs in prompts. */
export async function flow(stage) {
  for (const size of Object.keys(REPOSITORIES)) {
    const fleet = await stage.fleet();
    fleet.addProject("api", { files: REPOSITORIES[size] });
    const repository = byHand(fleet, size, "by-hand");
    const steps = { ask: [], plan: [], approve: [], report: [], deliver: [] };
    const floors = { ask: [], deliver: [] };
    const costs = [];
    for (let run = 0; run < 9; run++) {
      let start = now();
      let turn = await toFirstTurn(fleet, "api");
      steps.ask.push(turn.receivedAt - start);
      steps.plan.push(await timed(() => turn.must("propose_plan", { plan: "One Pod makes the change." })));
      await turn.end();
      const request = await fleet.request(turn.mission, "plan");
      await delay(1500);
      start = now();
      await fleet.approve(request);
      turn = await fleet.captain(turn.mission, "api").turn();
      steps.approve.push(turn.receivedAt - start);
      steps.report.push(await work(fleet, turn, "worker", "spawn_agent"));
      turn = await nextTurn(fleet, turn);
      await turn.must("merge_agent", { names: ["worker"] });
      steps.deliver.push(await timed(() => turn.must("open_pull_request", { title: "Add it", body: "Adds it." })));
      await turn.end();
      costs.push(fleet.agents({ mission: turn.mission }).prompts);
      await fleet.json("archive", turn.mission);

      await delay(500);
      floors.ask.push(await startByHand(fleet, repository, `ask${run}`));
      commitOn(repository, `push${run}`, "main", "pushed.txt");
      floors.deliver.push(await timed(() => (git(repository.path, "fetch", "-q"), repository.git("push", "-q", "origin", `push${run}`))));
    }
    const row = (path, step) => printRow(`${path} (${size})`, { fleet: steps[step].slice(1), baseline: floors[step]?.slice(1) });
    row("a request, to the Captain's first prompt", "ask");
    row("`propose_plan`, to the request in the inbox", "plan");
    row("an approval by the API, to the Captain's prompt", "approve");
    row("`report`", "report");
    row("`open_pull_request` with plain git", "deliver");
    const bytes = percentile(
      costs.map((prompts) => Buffer.byteLength(prompts.join(""))),
      0.5,
    );
    if (size === "small")
      printFact(
        "one feature with one Pod",
        `${percentile(
          costs.map(({ length }) => length),
          0.5,
        )} turns, ${bytes} prompt bytes`,
      );
    await stage.clear();
  }
}
