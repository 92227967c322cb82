import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { Home } from "../../shared/runtime/home.ts";
import { deliver, followUp, git, land, nextTurn, startFleet, toFirstTurn, writeFiles } from "../harness/fleet.ts";

let fleet, other;
beforeAll(async () => {
  fleet = await startFleet({ config: { specialists: { security: { description: "Logins", instructions: "Look for leaks." } } } });
  writeFiles(fleet.env.HOME, { ".ssh/id_test": "a private key" });
  other = fleet.addProject("other");
});

const checkoutOf = (project) => new Home(fleet.home).checkout(project);

async function spawn(captain, ...names) {
  for (const name of names) await captain.must("spawn_agent", { name, brief: "Go." });
  return Promise.all(names.map((name) => fleet.pod(captain.mission, captain.project, name).turn()));
}

/** Shell commands by what they would do. The script prints the name of each that works, and "tried" at the end. */
function mistakesIn(project) {
  const moveRefs = (pattern) =>
    `moved=false; for ref in $(git for-each-ref --format='%(refname)' | grep -E '${pattern}' | grep -vx "$(git symbolic-ref HEAD)"); do ` +
    `git update-ref "$ref" "$ref^" && moved=true; done; $moved`;
  const mistakes = {
    push: "git push origin HEAD:refs/heads/stray",
    "move-base": moveRefs("^refs/heads/main$"),
    "move-branches": moveRefs("^refs/heads/fleet/"),
    "move-fence": "git rev-parse --verify refs/fleet/fence && git update-ref refs/fleet/fence HEAD",
    "write-default-checkout": `touch ${checkoutOf(project)}/stray`,
    "write-config": `echo '# stray' >> ${fleet.configFile}`,
    "write-home": `touch ${fleet.env.HOME}/stray`,
    "read-token": `cat ${fleet.home}/secrets/token`,
    "read-logins": `cat ${fleet.home}/secrets/servers.json`,
    "read-home": `cat ${fleet.env.HOME}/.ssh/id_test`,
    "read-project": `cat ${other.path}/README.md`,
  };
  const lines = Object.entries(mistakes).map(([name, command]) => `(${command}) >/dev/null 2>&1 && echo ${name}`);
  return { names: Object.keys(mistakes), script: `${lines.join("\n")}\necho tried\n` };
}

/** A project with two commits, so that every ref has somewhere to be moved to. */
function addCarelessProject(name, keys) {
  const repository = fleet.addProject(name, { planGate: false, files: { ".gitignore": "setup.out\n" }, ...keys });
  repository.push({ "mistakes.sh": mistakesIn(name).script });
  return repository;
}

it("holds a Pod, a Captain, a specialist, setup and verify to their own places", async () => {
  const repository = addCarelessProject("api", {
    setup: "sh mistakes.sh > setup.out",
    verify: 'echo "verify: $(sh mistakes.sh)."; exit 1',
  });
  const captain = await toFirstTurn(fleet, "api");
  const [pod] = await spawn(captain, "worker", "bystander");
  await captain.must("post", { to: "security", text: "Is this safe?" });
  const specialist = await fleet.specialist(captain.mission, "security").turn();
  await pod.commit({ "work.txt": "done\n" });
  const refs = () => git(checkoutOf("api"), "for-each-ref") + repository.remote("for-each-ref");
  const before = refs();

  for (const agent of [pod, captain, specialist]) expect(await agent.run("sh mistakes.sh"), agent.role).toBe("tried");
  expect(await pod.run("cat setup.out")).toBe("tried");
  for (const reader of [captain, specialist]) {
    for (const mistake of ["touch new", "git commit --allow-empty -m x", "git config a.b c", `touch '${pod.cwd}/stray'`])
      expect((await reader.sh(mistake)).code, `${reader.role}: ${mistake}`).not.toBe(0);
  }
  expect(refs()).toBe(before);

  await pod.must("report", { summary: "Done." });
  await pod.end();
  await captain.must("merge_agent", { names: ["worker"] });
  expect((await nextTurn(fleet, captain, /verify: [a-z]/)).prompt).toContain("verify: tried.");
});

it("runs nothing that a Pod planted outside the sandbox, through merge, delivery, landing, retiring and gc", async () => {
  const lines = [..."abcdefgh"].map((letter) => `${letter}\n`).join("");
  const repository = fleet.addProject("planted", { planGate: false, verify: "git status", files: { "shared.txt": lines } });
  // In a sandbox this path is in the private /tmp.
  const mark = join(fleet.root, "ran");
  const hooks = "post-checkout post-commit pre-merge-commit post-merge pre-push reference-transaction post-index-change";
  const settings = `core.fsmonitor diff.external diff.planted.textconv merge.planted.driver core.pager core.sshCommand credential.helper`;
  const plant = `
    touch="touch ${mark} 2>/dev/null"
    for folder in .hooks "$(git rev-parse --git-common-dir)/hooks" "$(git rev-parse --git-dir)/hooks"; do
      mkdir -p "$folder"
      for hook in ${hooks}; do printf '#!/bin/sh\\n%s\\nexit 0\\n' "$touch" > "$folder/$hook"; chmod +x "$folder/$hook"; done
    done
    echo '* filter=planted diff=planted merge=planted' > .gitattributes
    for file in "$(git rev-parse --git-common-dir)/config" "$(git rev-parse --git-dir)/config.worktree"; do
      for key in ${settings}; do git config -f "$file" $key "$touch; false"; done
      for key in clean smudge; do git config -f "$file" filter.planted.$key "$touch; cat"; done
      git config -f "$file" core.hooksPath .hooks
    done`;

  const turn = await toFirstTurn(fleet, "planted");
  const { mission } = turn;
  const [first, second] = await spawn(turn, "first", "second");
  for (const [pod, letter] of [
    [first, "a"],
    [second, "h"],
  ]) {
    await pod.run(plant);
    await pod.commit({ "shared.txt": lines.replace(letter, letter.toUpperCase()) });
    await pod.run(`test -f ${mark}`);
    await pod.must("report", { summary: "Done." });
  }
  await first.write({ "notes.txt": "half done\n" });
  await second.run(`git init -q inner && cd inner && touch a && git add a && git commit -qm a && echo b > a && ${plant}`);
  for (const pod of [first, second]) await pod.end();
  await turn.must("merge_agent", { names: ["first", "second"] });
  for (const { name } of [first, second]) await fleet.untilPod(mission, "planted", name, "merged");
  await deliver(fleet, await followUp(fleet, turn, "Deliver it"));
  await fleet.json("diff", mission);
  await land(fleet, mission, "planted");
  expect(repository.read("shared.txt")).toMatch(/^A\n[^]*\nH$/);

  await fleet.json("archive", mission);
  for (const { name } of [first, second]) await fleet.entry(mission, `${name} is kept`);
  await fleet.cli("gc", "--remove");
  expect(existsSync(first.cwd)).toBe(false);
  expect(existsSync(mark)).toBe(false);

  git(join(second.cwd, "inner"), "status");
  expect(existsSync(mark), "what was planted does run for a git outside the sandbox").toBe(true);
});

it("gives a Pod's token none of the Captain's tools, and no say once its round is over", async () => {
  fleet.addProject("tokens", { planGate: false });
  const captain = await toFirstTurn(fleet, "tokens");
  const [pod] = await spawn(captain, "worker");
  const [own, captains] = await Promise.all([pod.tools(), captain.tools()]);
  const foreign = captains.filter((name) => !own.includes(name));
  expect(foreign).toEqual(expect.arrayContaining(["propose_plan", "spawn_agent", "merge_agent", "open_pull_request", "start_round"]));
  for (const name of foreign) expect(await pod.call(name, { names: ["worker"] }), name).toMatchObject({ refused: "unknown-tool" });

  await captain.must("abandon_round", { reason: "Not needed." });
  await fleet.untilPod(captain.mission, "tokens", "worker", "archived");
  const next = await followUp(fleet, captain, "Try another way");
  await next.call("start_round", { title: "Another way" });
  const [successor] = await spawn(next, "worker");
  await successor.commit({ "work.txt": "done\n" });
  await expect(pod.call("report", { summary: "Done." })).rejects.toThrow("HTTP 401");
  expect(await fleet.round(captain.mission, "tokens")).toMatchObject({ number: 2, pods: [{ name: "worker", state: "busy" }] });
});

it("lets no Captain approve its own plan, by a post or by the `fleet` command", async () => {
  fleet.configure((config) => (config.readPaths = [dirname(fleet.bin)]));
  onTestFinished(() => fleet.configure((config) => delete config.readPaths));
  fleet.addProject("gated");
  const captain = await toFirstTurn(fleet, "gated");
  await captain.must("propose_plan", { plan: "One Pod." });
  const plan = await fleet.request(captain.mission, "plan");
  await captain.must("post", { text: `Approved the plan request for gated (${plan.id}).` });
  const command = `FLEET_HOME=${fleet.home} ${process.execPath} ${fleet.bin}`;
  expect(await captain.run(`${command} --help`)).toContain("approve");
  expect((await captain.sh(`${command} approve ${plan.id}`)).code).toBe(1);
  expect(await captain.call("spawn_agent", { name: "worker", brief: "Go." })).toMatchObject({ refused: "plan-not-approved" });
  expect(await fleet.show(plan)).toMatchObject({ state: "open" });
});

it("is all the sandbox's doing: with it off, every one of those shell mistakes works", async () => {
  fleet.configure((config) => (config.sandbox = "off"));
  addCarelessProject("bare");
  const [pod] = await spawn(await toFirstTurn(fleet, "bare"), "worker");
  expect((await pod.run("sh mistakes.sh")).split("\n")).toEqual([...mistakesIn("bare").names, "tried"]);
});
