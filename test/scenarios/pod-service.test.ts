import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { PodService } from "../harness/pod-service.ts";
import { Repository, writeFiles } from "../harness/repository.ts";
import { waitFor } from "../harness/wait.ts";

let service;
beforeAll(async () => (service = await PodService.start(inject("dist"))));
afterAll(() => service.stop());

const SECRET = "tok-81f3a9c2d7e5";
const read = (...path) => readFileSync(join(...path), "utf8");
const foldersOf = ({ name }) => {
  const folder = service.home.path("projects", name, "pods");
  return existsSync(folder) ? readdirSync(folder).map((each) => join(folder, each)) : [];
};
const retire = async ({ spec }) => (await service.call("retire", { pod: spec })).kept;
const collect = async (pod) => (await service.call("gc", { remove: true })).kept.find(({ worktree }) => worktree === pod.worktree);

/** The ids of the Node processes that run in a folder. */
const nodesIn = (folder) =>
  readdirSync("/proc").filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === folder && readlinkSync(`/proc/${pid}/exe`) === process.execPath;
    } catch {
      return false;
    }
  });

function setting(key, value) {
  service.settings[key] = value;
  service.configure();
  onTestFinished(() => {
    delete service.settings[key];
    service.configure();
  });
}

/** A Pod that has run `command` and ended its turn. */
async function podAfter(project, command) {
  const pod = await service.place(project);
  const turn = await service.turn(pod);
  await turn.run(command);
  await turn.end();
  await turn.outcome;
  return pod;
}

describe("a checkout with a copied file and a setup that leaves files", () => {
  let app;
  beforeAll(() => {
    const files = { "a.txt": "a\n", "lock.txt": "1\n", ".gitignore": "build/\n" };
    app = service.addProject("app", { files, copy: [".env"], setup: "echo 2 > lock.txt; echo x > generated.txt" });
    writeFiles(app.repository.path, { ".env": `API_TOKEN=${SECRET}\n` });
  });

  it("is reported only when everything is committed on the branch", async () => {
    const pod = await service.place(app);
    const turn = await service.turn(pod);
    const refusal = async (command) => (await turn.sh(command), turn.call("report", { summary: "Done." }));

    expect(await refusal("git config status.showUntrackedFiles no; echo b > 'é b.txt'; echo b > a.txt")).toEqual({
      refused: "uncommitted-changes",
      message: expect.stringContaining("not committed: a.txt, é b.txt."),
    });
    expect((await refusal("git add a.txt é*; git commit -m B; git switch --detach")).message).toContain("not on your branch");
    const merge = "git commit --allow-empty -m C; c=$(git rev-parse HEAD); git switch -; git merge --no-ff --no-commit $c";
    expect((await refusal(merge)).message).toContain("A merge is in progress");
    const leak = "git commit -m M; git add -f .env; git commit -m Leak; git rm --cached .env; git commit -m Undo";
    expect((await refusal(leak)).refused).toBe("copied-file-committed");
    expect(service.toolCalls).toEqual([]);

    await turn.run("git reset -q HEAD~2");
    await turn.must("report", { summary: `Used ${SECRET}.` });
    const commit = app.git("rev-parse", pod.branch);
    expect(service.toolCalls).toMatchObject([{ pod: pod.spec.id, tool: "report", commit, input: { summary: "Used [redacted]." } }]);
    await turn.end();
  });

  it("is reclaimed when it holds only commits and build output, and its branch is kept", async () => {
    const pod = await podAfter(app, "mkdir build; touch build/out; echo b > a.txt; git commit -m B a.txt");
    expect(await retire(pod)).toBeUndefined();
    expect(await retire(pod)).toBeUndefined();
    expect(existsSync(pod.worktree)).toBe(false);
    expect(app.git("worktree", "list")).not.toContain(pod.worktree);
    expect(app.git("show", `${pod.branch}:a.txt`)).toBe("b");
  });

  const hide = "git config status.showUntrackedFiles no; echo new.txt > ~/ignore; git config core.excludesFile ~/ignore";
  it.each([
    ["an untracked file hidden by config", `${hide}; echo work > new.txt`, "changes to new.txt.", ":new.txt"],
    ["a change hidden by an index flag", "git update-index --assume-unchanged a.txt; echo work > a.txt", "changes to a.txt.", ":a.txt"],
    ["a change that is only staged", "echo work > a.txt; git add a.txt; echo a > a.txt", "changes to a.txt.", "^2:a.txt"],
    ["a change to what setup left", "echo work > generated.txt", "changes to generated.txt.", ":generated.txt"],
    ["a stash", "echo work > a.txt; git stash push a.txt", "a stash", "^3:a.txt"],
    ["a detached commit", "git switch --detach; echo work > a.txt; git commit -m B a.txt", "on no branch", "^1:a.txt"],
  ])("is kept for %s, which gc saves", async (_what, command, reason, saved) => {
    const pod = await podAfter(app, command);
    expect(await retire(pod)).toContain(reason);
    expect(existsSync(pod.worktree)).toBe(true);
    const { savedTo } = await collect(pod);
    expect(app.git("show", `${savedTo}${saved}`)).toBe("work");
    expect(existsSync(pod.worktree)).toBe(false);
  });

  it("is kept for a changed copied file, which gc saves outside git", async () => {
    const pod = await podAfter(app, "echo MODE=new > .env");
    expect(await retire(pod)).toContain("the copied .env");
    const { savedTo, reason } = await collect(pod);
    expect(read(/are in (.+)\.$/.exec(reason)[1], ".env")).toBe("MODE=new\n");
    expect(app.git("ls-tree", "--name-only", savedTo)).not.toContain(".env");
  });

  it.each([
    ["an untracked", "true"],
    ["a committed", "git add inner; git commit -m Embed"],
  ])("is left alone by gc while it holds %s repository", async (_what, then) => {
    const pod = await podAfter(app, `git init -q inner; git -C inner commit --allow-empty -m Work; ${then}`);
    expect(await retire(pod)).toContain("inner");
    expect(await collect(pod)).toEqual(expect.objectContaining({ reason: expect.stringContaining("another repository (inner)") }));
    expect(existsSync(join(pod.worktree, "inner/.git"))).toBe(true);
  });

  it("is left alone once the folder is something else", async () => {
    const pod = await podAfter(app, "true");
    const moved = join(service.root, "moved");
    renameSync(pod.worktree, moved);
    symlinkSync(moved, pod.worktree);
    expect(await retire(pod)).toContain("no longer this Pod's worktree");
    expect((await collect(pod)).savedTo).toBeUndefined();
    expect(read(pod.worktree, "a.txt")).toBe("a\n");
  });

  it("is made again on its branch after being deleted by hand", async () => {
    const pod = await podAfter(app, "echo b > a.txt; git commit -m B a.txt");
    rmSync(pod.worktree, { recursive: true });
    const turn = await service.turn(pod);
    expect(await turn.run("cat a.txt generated.txt; git branch --show-current")).toBe(`b\nx\n${pod.branch}`);
    await turn.end();
  });

  it("keeps its place, files, ports and conversation when the service is killed", async () => {
    const pod = await service.place(app);
    const before = await service.turn(pod);
    await before.run("echo half > draft.txt; touch $(git rev-parse --git-path index.lock)");
    await before.end();
    await before.outcome;
    await service.killAndRestart();
    expect({ spec: pod.spec, ...(await service.call("place", pod.spec)) }).toEqual(pod);
    const after = await service.turn(pod, { prompt: "Go on." });
    expect([after.prompt, after.env.PORT, await after.run("git add draft.txt && cat draft.txt")]).toEqual([
      "Go on.",
      before.env.PORT,
      "half",
    ]);
    await after.end();
  });
});

describe("turns", () => {
  let plain;
  beforeAll(() => (plain = service.addProject("plain", { verify: "make test" })));

  it("briefs a fresh conversation in full, and lets a new turn replace the running one for good", async () => {
    const pod = await service.place(plain);
    const first = await service.turn(pod, { id: "one", recap: "The old brief.", prompt: "The news." });
    expect(first.prompt).toMatch(new RegExp(`^You are a Pod[^]*${pod.branch}[^]*make test[^]*The old brief[^]*The news\\.$`));
    const second = await service.turn(pod, { id: "two" });
    expect(await first.outcome).toMatchObject({ interrupted: true });
    expect(await service.outcome(pod, { id: "one" })).toMatchObject({ interrupted: true });
    await second.end({ text: "Finished." });
    expect(await second.outcome).toMatchObject({ text: "Finished." });
  });

  it("places a Pod afresh when its first placement was for another commit", async () => {
    const first = await service.place(plain);
    const start = plain.repository.push({ "later.txt": "later\n" });
    plain.git("fetch");
    const spec = { ...first.spec, start };
    const turn = await service.turn({ spec, ...(await service.call("place", spec)) });
    expect(await turn.run("git rev-parse HEAD")).toBe(start);
    await turn.end();
  });

  it("shows a sibling's delivery read-only, and follows a newer one", async () => {
    const other = service.addProject("other", { files: { "api.txt": "v1\n" } });
    const pod = await service.place(plain);
    let turn = await service.turn(pod, { siblings: [{ project: "other", commit: other.commit }] });
    const [, folder] = /read it in (.+)/.exec(turn.prompt);
    expect(await turn.run(`cat ${folder}/api.txt`)).toBe("v1");
    expect((await turn.sh(`touch ${folder}/x`)).output).toContain("Read-only");
    await turn.end();
    await turn.outcome;

    const commit = other.repository.push({ "api.txt": "v2\n" });
    other.git("fetch");
    turn = await service.turn(pod, { siblings: [{ project: "other", commit }] });
    expect(turn.prompt).toContain(commit.slice(0, 8));
    expect(await turn.run(`cat ${folder}/api.txt`)).toBe("v2");
    await retire(pod);
    await waitFor("the copy to go", () => !existsSync(folder));
  });

  it("names a missing copied file, and never copies through a link", async () => {
    const outside = join(service.root, "outside");
    mkdirSync(outside);
    const repository = new Repository(join(service.root, "linked"));
    symlinkSync(outside, join(repository.path, "config"));
    repository.push({ "a.txt": "a\n" });
    const pod = await service.place(service.addProject("linked", { repository, copy: ["config/key"] }));
    expect((await service.outcome(pod)).failure.message).toMatch(/copy names config\/key.*Put it there/);
    writeFiles(service.home.path("files/linked"), { "config/key": "key\n" });
    expect((await service.outcome(pod)).failure.message).toContain("config/key cannot be copied");
    expect(readdirSync(outside)).toEqual([]);
  });

  it("does not take a file that was committed against its attributes for work", async () => {
    const repository = new Repository(join(service.root, "endings"), { files: { "run.bat": "echo\r\n" } });
    writeFiles(repository.path, { ".gitattributes": "*.bat text\n" });
    repository.git("add", ".gitattributes");
    repository.git("commit", "-m", "Normalise line endings");
    repository.git("push", "origin", "main");
    const pod = await service.place(service.addProject("endings", { repository }));
    const turn = await service.turn(pod);
    expect(await turn.run("touch run.bat; git status --short")).toBe("M run.bat");
    await turn.must("report", { summary: "Done." });
    expect(await retire(pod)).toBeUndefined();
  });

  it("tells Pods' stashes apart when the sandbox is off", async () => {
    setting("sandbox", false);
    const [stasher, idler] = await Promise.all([podAfter(plain, "echo b > README.md; git stash"), podAfter(plain, "true")]);
    expect([await retire(stasher), await retire(idler)]).toEqual(["It holds a stash.", undefined]);
  });
});

describe("submodules", () => {
  let outer;
  beforeAll(() => {
    const [repository, library, inner] = ["outer", "library", "inner"].map((name) => new Repository(join(service.root, "nested", name)));
    for (const [parent, child] of [
      [library, inner],
      [repository, library],
    ]) {
      parent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", child.origin, "lib");
      parent.push({ "a.txt": "a\n" });
    }
    outer = service.addProject("outer", { repository });
  });

  it("are checked out at every depth, and are not work by themselves", async () => {
    expect(await retire(await podAfter(outer, "test -f lib/lib/README.md"))).toBeUndefined();
  });

  it.each([
    ["changes", "touch lib/lib/new.txt", "changes to lib"],
    ["commits", "git -C lib commit --allow-empty -m Work; git commit -am Bump", "commits in the submodule lib"],
  ])("keep the checkout for their %s, even from gc", async (_what, command, reason) => {
    const pod = await podAfter(outer, command);
    expect(await retire(pod)).toContain(reason);
    expect((await collect(pod)).reason).toContain("Not removed: A ref cannot hold");
    expect(existsSync(pod.worktree)).toBe(true);
  });
});

describe("spare checkouts", () => {
  const setup = "mkdir out; cat lock.txt .env > out/installed; echo $$ > ~/installed; touch out/done";
  async function prepared(name) {
    const project = service.addProject(name, { files: { "lock.txt": "1\n", ".gitignore": "out\n" }, copy: [".env"], setup });
    writeFiles(project.repository.path, { ".env": "A=1\n" });
    const hint = { project: name, mission: `m-${name}`, commit: project.commit };
    await Promise.all([service.call("prepare", hint), service.call("prepare", hint)]);
    await waitFor("two spares", () => foldersOf(project).filter((folder) => existsSync(join(folder, "out/done"))).length === 2);
    return { project, mission: hint.mission, spares: foldersOf(project) };
  }

  it("serve a Pod without running setup again, but never with an older commit or copied file", async () => {
    const { project, mission, spares } = await prepared("spared");
    for (const spare of spares) writeFiles(spare, { "out/early": "" });
    const look = async (pod) => {
      const turn = await service.turn(pod);
      const seen = await turn.run("cat out/installed; ls out/early 2>/dev/null; test -f ~/installed && git status -sb");
      await turn.end();
      return seen.replace(pod.branch, "BRANCH").split("\n");
    };
    expect(await look(await service.place(project, { mission }))).toEqual(["1", "A=1", "out/early", "## BRANCH"]);

    const start = project.repository.push({ "lock.txt": "2\n", ".gitignore": "out\n.env\n" });
    project.git("fetch");
    expect(await look(await service.place(project, { mission, start }))).toEqual(["2", "A=1", "## BRANCH"]);

    writeFiles(project.repository.path, { ".env": "A=2\n" });
    expect(await look(await service.place(project, { mission }))).toEqual(["1", "A=2", "## BRANCH"]);
    expect(foldersOf(project)).toHaveLength(3);
  });

  it("have their agent started ahead, and go at a restart unless a Pod has them", async () => {
    const { project, mission, spares } = await prepared("restarted");
    await waitFor("the agents", () => spares.every((spare) => nodesIn(spare).length > 0));
    const early = spares.map(nodesIn);
    const pod = await service.place(project, { mission });
    const turn = await service.turn(pod);
    expect(spares.map(nodesIn)).toEqual(early);
    expect(turn).toMatchObject({ name: pod.spec.name, transcript: pod.spec.id });
    await turn.end();
    await turn.outcome;

    await service.killAndRestart();
    expect(foldersOf(project)).toEqual([pod.worktree]);
    expect(project.git("worktree", "list").split("\n")).toHaveLength(2);
  });
});

describe("verify", () => {
  it("runs after setup on exactly the commit, starts clean each time, and leaves nothing", async () => {
    const verify = "test ! -e seen && test ! -e ~/seen && touch seen ~/seen && cat .env built && grep good built";
    const project = service.addProject("checked", { files: { "a.txt": "good\n" }, setup: "cp a.txt built", verify, copy: ".env" });
    const bad = project.repository.push({ "a.txt": "bad\n" });
    project.git("fetch");
    writeFiles(project.repository.path, { ".env": `API_TOKEN=${SECRET}x\n` });
    const homes = readdirSync(service.home.path("sandboxes"));

    expect(await service.verify(project, project.commit)).toMatchObject({ passed: true });
    expect(await service.verify(project, bad)).toEqual({ passed: false, output: "API_TOKEN=[redacted]\nbad\n" });
    expect(await service.verify(project, project.commit)).toMatchObject({ passed: true });
    expect(foldersOf(project)).toEqual([]);
    expect(project.git("worktree", "list").split("\n")).toHaveLength(1);
    expect(readdirSync(service.home.path("sandboxes"))).toEqual(homes);
  });

  it("names the command that passed, and passes nothing where this host has none", async () => {
    const [first, second, none] = ["true", "true # changed", undefined].map((verify, n) => service.addProject(`named${n}`, { verify }));
    const recipes = await Promise.all([first, first, second].map(async (each) => (await service.verify(each, each.commit)).recipe));
    expect(recipes.map((recipe) => recipe === recipes[0])).toEqual([true, true, false]);
    expect(await service.verify(none, none.commit)).toEqual({ passed: false, output: expect.stringContaining("no verify command") });
  });

  it("fails a command that outlasts commandMinutes", async () => {
    setting("commandMinutes", 0.002);
    const project = service.addProject("endless", { verify: "sleep 600" });
    expect(await service.verify(project, project.commit)).toEqual({ passed: false, output: expect.stringContaining("commandMinutes") });
  });
});
