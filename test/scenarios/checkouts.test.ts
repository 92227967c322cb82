import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import {
  deliver,
  git,
  land,
  nextTurn,
  Repository,
  startFleet,
  toApprovedPlan,
  toFirstTurn,
  waitFor,
  writeFiles,
} from "../harness/fleet.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet({ config: { maxAgents: 20 } })));

const inCheckout = (project, ...args) => git(join(fleet.home, "projects", project, "checkout"), ...args);
const worktreesOf = (project) =>
  inCheckout(project, "worktree", "list")
    .split("\n")
    .filter((line) => line.includes("/pods/"));

async function spawn(turn, ...names) {
  await Promise.all(names.map((name) => turn.must("spawn_agent", { name, brief: `Write ${name}.txt.` })));
  return Promise.all(names.map((name) => fleet.pod(turn.mission, turn.project, name).turn()));
}

function realisticRepository() {
  const library = new Repository(join(fleet.root, "library"), { files: { "library.txt": "library\n" } });
  const repository = new Repository(join(fleet.root, "mon café"), { base: "develop" });
  repository.remote("symbolic-ref", "HEAD", "refs/heads/develop");
  repository.git("lfs", "install", "--local");
  repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.origin, "vendor/the library");
  writeFiles(repository.path, {
    ".env": "GREETING=bonjour\n",
    "hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep FIXME\n",
    "hooks/commit-msg": '#!/bin/sh\nprintf "\\nChecked-by: hook\\n" >> "$1"\n',
  });
  for (const hook of ["pre-commit", "commit-msg"]) chmodSync(join(repository.path, "hooks", hook), 0o755);
  repository.push({ ".gitignore": ".env\n", ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "model.bin": "weights\n" });
  return repository;
}

it("delivers in a repository with an awkward path, a submodule, LFS, commit hooks and a .env, from two Pods that open ports", async () => {
  const repository = realisticRepository();
  const everything = "cat .env model.bin 'vendor/the library/library.txt'";
  fleet.addProject("real", {
    source: repository.path,
    copy: [".env"],
    setup: "git config core.hooksPath hooks",
    verify: `test "$(${everything} | xargs)" = "GREETING=bonjour weights library" && grep -qx added added.bin`,
  });
  let turn = await toApprovedPlan(fleet, "real");
  const pods = await spawn(turn, "left", "right");

  const [first, second] = pods.map(({ env }) => [Number(env.FLEET_PORT_START), Number(env.FLEET_PORT_END)]).sort((a, b) => a[0] - b[0]);
  expect(first[1]).toBeLessThan(second[0]);
  for (const pod of pods) {
    expect(await pod.run(`${everything}; git status --short -uno`)).toBe("GREETING=bonjour\nweights\nlibrary");
    const server = `http.createServer((_, response) => response.end("${pod.name}")).listen(process.env.PORT, "127.0.0.1")`;
    await pod.run(`node -e '${server}' >/dev/null 2>&1 &`);
    await pod.run(`echo FIXME > ${pod.name}.txt; git add ${pod.name}.txt; ! git commit -m Unfinished`);
    await pod.write({ [`${pod.name}.txt`]: "done\n", ...(pod.name === "left" && { "added.bin": "added\n" }) });
    await pod.run("git add -- . :^hooks && git commit -m Finish");
    expect(await pod.run("git log -1 --format=%B")).toContain("Checked-by: hook");
  }
  for (const pod of pods) {
    const response = await waitFor("the Pod's server", () => fetch(`http://127.0.0.1:${pod.env.PORT}`).catch(() => null));
    expect(await response.text()).toBe(pod.name);
    await pod.must("report", { summary: "Done." });
    await pod.end();
  }

  await turn.must("merge_agent", { names: ["left", "right"] });
  await fleet.untilPod(turn.mission, "real", "right", "merged");
  turn = await nextTurn(fleet, turn);
  const round = await deliver(fleet, turn);
  expect(round.pullRequest.target).toBe("develop");
  await land(fleet, turn.mission, "real");
  expect(repository.files()).toEqual(expect.arrayContaining(["left.txt", "right.txt", "vendor/the library"]));
  expect(repository.files()).not.toContain(".env");
  repository.git("pull", "-q", "origin", "develop");
  expect(readFileSync(join(repository.path, "added.bin"), "utf8")).toBe("added\n");

  await fleet.json("archive", turn.mission);
  await waitFor("the checkouts to be reclaimed", () => worktreesOf("real").length === 0);
});

it("spawns sixteen Pods at once", async () => {
  fleet.addProject("wide", { maxPods: 16 });
  const turn = await toApprovedPlan(fleet, "wide");
  const names = Array.from({ length: 16 }, (_, index) => `p${index}`);
  const pods = await spawn(turn, ...names);
  await Promise.all(
    pods.map(async (pod) => {
      await pod.commit({ [`${pod.name}.txt`]: "done\n" });
      await pod.must("report", { summary: "Done." });
      await pod.end();
    }),
  );
  expect(new Set(pods.map(({ env }) => env.PORT)).size).toBe(16);
  expect(await turn.must("merge_agent", { names })).toMatchObject({ status: "merged" });
  const { head } = await fleet.round(turn.mission, "wide");
  expect(inCheckout("wide", "ls-tree", "--name-only", head).split("\n")).toHaveLength(17);
  expect(fleet.warnings().join("\n")).not.toMatch(/\block\b/);
  await fleet.json("archive", turn.mission);
  await waitFor("the checkouts to be reclaimed", () => worktreesOf("wide").length === 0);
});

it("keeps a checkout that holds work, says so, and removes it by `fleet gc` only after saving it", async () => {
  fleet.addProject("kept", { files: { ".gitignore": "build\n" } });
  const turn = await toApprovedPlan(fleet, "kept");
  const [tidy, messy] = await spawn(turn, "tidy", "messy");
  await tidy.write({ "build/out": "output\n" });
  await messy.write({ "notes.txt": "half done\n" });
  for (const { name } of [tidy, messy]) await turn.must("dismiss_agent", { name });
  for (const { name } of [tidy, messy]) await fleet.untilPod(turn.mission, "kept", name, "archived");
  expect([existsSync(tidy.cwd), existsSync(messy.cwd)]).toEqual([false, true]);
  await fleet.entry(turn.mission, /messy is kept.*notes\.txt/);

  expect(await fleet.json("gc")).toMatchObject([{ pod: "messy", worktree: messy.cwd, reason: expect.stringContaining("notes.txt") }]);
  expect(existsSync(messy.cwd)).toBe(true);
  const [{ savedTo }] = await fleet.json("gc", "--remove");
  expect(inCheckout("kept", "show", `${savedTo}:notes.txt`)).toBe("half done");
  expect(existsSync(messy.cwd)).toBe(false);
  expect(await fleet.json("gc")).toEqual([]);
});

it("prepares checkouts while a plan waits, and gives them back when the round is abandoned", async () => {
  fleet.addProject("early");
  const turn = await toFirstTurn(fleet, "early");
  await turn.must("propose_plan", { plan: "One Pod." });
  await waitFor("spare checkouts", () => worktreesOf("early").length === 2);
  await turn.must("abandon_round", { reason: "Not needed." });
  await waitFor("them to be given back", () => worktreesOf("early").length === 0);
});

it("names a failing setup with its output and the next step, and tries again once it is mended", async () => {
  fleet.addProject("broken", { setup: "touch debris; echo 'no such package: leftpad' >&2; exit 3" });
  const turn = await toApprovedPlan(fleet, "broken");
  await turn.must("spawn_agent", { name: "worker", brief: "Write worker.txt." });
  await fleet.untilPod(turn.mission, "broken", "worker", "failed");
  await fleet.entry(turn.mission, /exit code 3[^]*touch debris[^]*ended with:[^]*no such package[^]*projects\.broken\.setup/);

  fleet.configure((config) => (config.projects.broken.setup = "true"));
  await turn.must("message_agent", { name: "worker", text: "Try again." });
  const pod = await fleet.pod(turn.mission, "broken", "worker").turn();
  expect(pod.prompt).toContain("Write worker.txt.");
  expect(await pod.run("ls")).toBe("README.md");
});
