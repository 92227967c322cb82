import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { Remotes } from "../../services/captain/forge/remote.ts";
import { Git } from "../../shared/git/run.ts";
import { Config } from "../../shared/protocol/config.ts";
import { Home } from "../../shared/runtime/home.ts";
import { Secrets } from "../../shared/runtime/secrets.ts";

/** The forges without a fleet around them: `Remotes` for one project, "api", in a new home within `folder`. */
export function remotesFor(folder, source, { github, env } = {}) {
  const home = new Home(mkdtempSync(join(folder, "home-")));
  const config = Config.parse({ github, projects: { api: { source } } });
  const runtime = { home, config: () => config, log: pino({ level: "silent" }), secrets: new Secrets() };
  const environment = { PATH: process.env.PATH, HOME: home.root, GIT_CONFIG_NOSYSTEM: "1", ...env };
  const remotes = new Remotes(runtime, environment);
  return { ...runtime, remotes, git: new Git(home.root, environment), locate: () => remotes.locate("api") };
}

/** The project's forge, on a clone of its own. Replace `workbench.verify` to play the project's `verify`. */
export async function forgeFor(folder, source, options) {
  const made = remotesFor(folder, source, options);
  const { git } = made;
  const remote = await made.locate();
  await git.exec(["init", "-q", "--bare", "--template="]);
  const workbench = {
    git,
    async fetch() {
      await git.exec(["fetch", "-q", "--prune", remote.url, "+refs/heads/*:refs/heads/*"], { env: await remote.gitEnv() });
      return new Map((await git.lines(["for-each-ref", "--format=%(refname:short) %(objectname)"])).map((line) => line.split(" ")));
    },
    async push(branch, commit, expected) {
      const args = ["push", `--force-with-lease=${branch}:${expected}`, remote.url, `${commit}:refs/heads/${branch}`];
      return (await git.exec(args, { env: await remote.gitEnv(), allow: [1] })).code === 0;
    },
    verify: async () => ({ passed: true, output: "" }),
  };
  return { ...made, remote, workbench, forge: remote.forge(workbench) };
}

/** Pushes a new branch with one commit for each set of files, and gives it as a pull request's record. */
export function pushBranch(repository, branch, ...commits) {
  const base = repository.head();
  repository.remote("branch", branch, base);
  const head = commits.map((files) => repository.push(files, { branch })).at(-1);
  return { number: 1, branch, target: repository.base, head, base };
}
