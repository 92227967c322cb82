import { chmodSync, copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { git, Repository, writeFiles } from "../../../test/harness/repository.ts";
import { processesWith, TestHost } from "../../../test/harness/test-host.ts";
import { Git } from "../../git/run.ts";
import { ensureWorktree } from "../../git/worktrees.ts";

const bench = new TestHost();
const { root, home, user } = bench;
const checkout = home.checkout("api");
const gitDir = join(checkout, ".git");
const place = (name, writable = true) => ({
  directory: home.path("projects", "api", "pods with é", name),
  gitDir,
  ...(writable && { ownRefs: `refs/heads/pods/${name}` }),
});
const [mine, theirs, integration] = [place("mine"), place("theirs"), place("round", false)];
const FENCE = "refs/fleet/fence";
let api, web, base;

const sh = (command, workplace = mine, options = {}) =>
  bench.host.runCommand({ command, workplace, project: "api", key: workplace.directory, ...options });
async function run(...request) {
  const { code, output } = await sh(...request);
  expect(code, output).toBe(0);
  return output.trim();
}
const fails = async (...request) => expect([0, 126], request[0]).not.toContain((await sh(...request)).code);
const configure = (config) => bench.configure({ projects: { api: { source: api.path }, web: { source: web.path } }, ...config });
const sharedRefs = () => git(checkout, "for-each-ref", "--format=%(refname) %(objectname)").replace(/^refs\/heads\/pods\/mine.*\n/m, "");

beforeAll(async () => {
  [api, web] = ["api", "web"].map((name) => new Repository(join(root, name)));
  writeFiles(home.root, { token: "the home's token" });
  git(root, "clone", "-q", web.origin, home.checkout("web"));
  writeFiles(user, {
    ".ssh/id_test": "a private key",
    ".cargo/credentials.toml": "a login",
    ".cargo/bin/cargo-like": '#!/bin/sh\ncat "$RUSTUP_HOME/version"\n',
    ".rustup/version": "1.0",
    "sdk/bin/compiler": '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"\n',
    "sdk/lib/data": "compiled",
    ".config/tool/settings": "wanted",
    ".npmrc":
      "@team:registry=https://npm.example.com/\r\n//npm.example.com/:_authToken=for-installing\r\n//registry.npmjs.org/:_authToken=for-publishing\r\n",
  });
  for (const file of [".cargo/bin/cargo-like", "sdk/bin/compiler"]) chmodSync(join(user, file), 0o755);
  const PATH = `${user}/.cargo/bin:${user}/sdk/bin:${user}:${process.env.PATH}`;
  await bench.start({ PATH, GITHUB_TOKEN: "forge-token", FLEET_NATS_PASSWORD: "bus-password", BUILD_KEY: "passed-on-purpose" });

  git(root, "clone", "-q", api.origin, checkout);
  git(checkout, "remote", "add", "hosted", "https://user:url-password@example.com/api.git");
  base = api.head();
  git(checkout, "update-ref", FENCE, base);
  const clone = new Git(checkout, { PATH: process.env.PATH });
  await ensureWorktree(clone, integration.directory, { branch: "round", commit: base });
  for (const name of ["mine", "theirs"]) await ensureWorktree(clone, place(name).directory, { branch: `pods/${name}/work`, commit: base });
});
beforeEach(() => configure());
afterAll(() => bench.stop());

describe("a Pod", () => {
  it("commits, amends, stashes, rebases and cherry-picks on its own branch", async () => {
    const other = await run("echo b > b && git add b && git commit -qm b && git rev-parse HEAD", theirs);
    await run(
      "echo a > a && git add a && git commit -qm a && git commit -q --amend -m A && echo x >> a && git stash -q && git stash pop -q",
    );
    await run(`git commit -qam x && git cherry-pick ${other} && git reset -q --hard HEAD^ && git rebase ${other}`);
    expect(git(checkout, "log", "--format=%s", "pods/mine/work").split("\n")).toEqual(["x", "A", "b", "Start"]);
  });

  it("cannot push, or move the base, the integration branch, the fence or another Pod's branch", async () => {
    await run("git commit -q --allow-empty -m mistake");
    const before = sharedRefs();
    await fails("git push origin HEAD:main");
    for (const ref of [
      "refs/heads/main",
      "refs/heads/round",
      FENCE,
      "refs/heads/pods/theirs/work",
      "refs/remotes/origin/main",
      "refs/tags/v1",
    ]) {
      await fails(`git update-ref ${ref} HEAD`);
    }
    await fails("git checkout -b another");
    await sh("git pack-refs --all");
    expect(sharedRefs()).toBe(before);
    expect(api.head()).toBe(base);
  });

  it("changes git's config and hooks only for itself, so that nothing it plants runs outside", async () => {
    const config = readFileSync(join(gitDir, "config"), "utf8");
    await run(`git config core.fsmonitor 'touch ${root}/ran' && mkdir -p ${gitDir}/hooks && echo planted > ${gitDir}/hooks/post-merge`);
    expect(await run("git config core.fsmonitor && git config --unset core.fsmonitor")).toContain("touch");
    await fails("echo 'gitdir: /tmp' > .git");
    await fails('echo /tmp > "$(git rev-parse --git-dir)/commondir"');
    await fails(`echo ${web.path}/.git/objects > ${gitDir}/objects/info/alternates`);
    expect(readFileSync(join(gitDir, "config"), "utf8")).toBe(config);
    expect(existsSync(join(gitDir, "hooks/post-merge"))).toBe(false);
  });

  it("cannot write outside its checkout", async () => {
    for (const folder of [home.root, user, checkout, theirs.directory, integration.directory, api.path]) {
      await fails(`echo x > '${folder}/stray'`);
      expect(existsSync(join(folder, "stray"))).toBe(false);
    }
  });

  it("cannot read Fleet's secrets, the user's home or another project, even under a folder in readPaths", async () => {
    configure({ readPaths: [root] });
    await run(`test -d ${root}/nats`);
    const hidden = [home.path("token"), `${user}/.ssh/id_test`, `${user}/.cargo/credentials.toml`, `${web.path}/README.md`];
    for (const file of [...hidden, `${home.checkout("web")}/README.md`, `${web.origin}/HEAD`, `${theirs.directory}/README.md`])
      await fails(`cat '${file}'`);
    for (const workplace of [mine, integration]) {
      expect(await run("env; cat /proc/[0-9]*/environ; git remote -v", workplace)).not.toMatch(
        /forge-token|bus-password|url-password|BUILD_KEY/,
      );
    }
  });

  it("cannot lead Fleet's own writes out of its private folders with a link", async () => {
    await run(
      `ln -sf ${user}/.ssh/id_test ~/.gitconfig && rm -r ~/.cargo && ln -s ${user}/.cargo ~/.cargo && ln -sf ${home.path("token")} ${gitDir}/HEAD`,
    );
    expect(await run("git config user.name")).toBe("Fleet");
    expect(readFileSync(`${user}/.ssh/id_test`, "utf8")).toBe("a private key");
    expect(readFileSync(home.path("token"), "utf8")).toBe("the home's token");
    expect(existsSync(`${user}/.cargo/registry`)).toBe(false);
  });
});

it("a Captain or specialist reads the repository and cannot write it", async () => {
  const before = sharedRefs();
  for (const workplace of [integration, { directory: checkout, gitDir }]) {
    expect(await run("git status --short && git log -1 --format=%s", workplace)).toBe("Start");
    for (const mistake of [
      "touch new",
      "git commit --allow-empty -m x",
      "git branch new",
      "git config a.b c",
      "echo x | git hash-object -w --stdin",
    ]) {
      await fails(mistake, workplace);
    }
  }
  expect(sharedRefs()).toBe(before);
});

describe("ordinary work", () => {
  it("finds toolchains under the user's home", async () => {
    expect(await run("cargo-like && compiler")).toBe("1.0compiled");
  });

  it("runs npm with a private registry's settings and the project's cache, but no login that can publish", async () => {
    expect(await run("npm config get @team:registry")).toBe("https://npm.example.com/");
    expect(await run("grep -c for-installing ~/.npmrc; grep -c for-publishing ~/.npmrc || :")).toBe("1\n0");
    expect(await run("cat ~/.npmrc")).not.toContain("for-installing");
    await run('mkdir -p "$npm_config_cache" && touch "$npm_config_cache/kept"');
    await run('test -f "$npm_config_cache/kept"', theirs);
    await fails('test -f "$npm_config_cache/kept"', theirs, { project: "web" });
  });

  it("gets more from readPaths and passEnv", async () => {
    await fails("cat ~/.config/tool/settings");
    configure({ readPaths: ["~/.config/tool"], passEnv: ["BUILD_KEY"] });
    expect(await run('cat ~/.config/tool/settings; echo " ${#BUILD_KEY} $BUILD_KEY"')).toBe("wanted 17 [redacted]");
  });

  it("keeps the end of a command's output, and stops one that runs too long", async () => {
    const { code, output } = await sh("seq 100000; echo last >&2; exit 3");
    expect([code, output.length, output.slice(-12)]).toEqual([3, 16_000, "100000\nlast\n"]);
    expect(await sh("sleep 100", mine, { timeoutMs: 50 })).toEqual({ code: 124, output: expect.stringContaining("commandMinutes") });
    await fails("sleep 100", mine, { signal: AbortSignal.abort() });
  });

  it("runs a user's own agent where it is installed, and shows it nothing secret beside it", async () => {
    writeFiles(root, {
      "node_modules/helper/index.js": "",
      "agent.mjs": 'import "helper"; import "./parts/puppet.mjs";',
      "parts/.keep": "",
    });
    copyFileSync(bench.puppets.agent().args[0], join(root, "parts/puppet.mjs"));
    mkdirSync(join(user, "links"));
    symlinkSync(join(root, "agent.mjs"), join(user, "links/agent.mjs"));
    const args = ["~/links/agent.mjs", bench.puppets.agent().args[1], `--key=${user}/.ssh/id_test`];
    configure({ agents: { own: { command: "node", args, env: { MODEL_KEY: "a-key-for-the-model" } } } });
    const turn = await bench.open({ agent: "own", workplace: mine }).begin();
    expect(turn.env.MODEL_KEY).toBe("a-key-for-the-model");
    expect(processesWith("a-key-for-the-model")).toEqual([]);
    for (const file of [home.path("token"), `${user}/.ssh/id_test`, `${web.path}/README.md`])
      expect((await turn.sh(`cat ${file}`)).code).toBe(1);
  });
});
