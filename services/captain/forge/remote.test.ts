import { generateKeyPairSync } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { remotesFor } from "../../../test/harness/github-bench.ts";
import { startGitHub } from "../../../test/harness/github.ts";
import { Repository } from "../../../test/harness/repository.ts";
import { repositoryAt } from "./source.ts";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "fleet café ")));
const newRepository = () => new Repository(mkdtempSync(join(folder, "my repo ")), { files: { "src/a.txt": "a\n" } });
let github, sample;

beforeAll(async () => {
  github = await startGitHub();
  sample = newRepository();
  await github.createRepository("Acme/Api", sample.path);
});
afterAll(async () => {
  await github.close();
  rmSync(folder, { recursive: true });
});

const on = (source, env = { GITHUB_TOKEN: github.token }) => remotesFor(folder, source, { github: { apiUrl: github.apiUrl }, env });
const listRemote = async (git, remote, url = remote.url) => git.text(["ls-remote", url], { env: await remote.gitEnv() });

describe("a source on this host", () => {
  it("means its origin, also from a subfolder", async () => {
    for (const source of [sample.path, join(sample.path, "src"), sample.origin, pathToFileURL(sample.origin).href])
      expect(await on(source).locate()).toMatchObject({ url: sample.origin, local: true, repository: null });
  });

  it("follows a relative origin, and is its own remote with none", async () => {
    const repository = newRepository();
    repository.git("remote", "set-url", "origin", "../origin.git");
    expect((await on(join(repository.path, "src")).locate()).url).toBe(repository.origin);
    repository.git("remote", "remove", "origin");
    expect(await on(join(repository.path, "src")).locate()).toMatchObject({ url: repository.path, local: true });
  });

  it("is its own remote when it is bare, whatever it was cloned from", async () => {
    const bare = join(folder, "bare.git");
    sample.git("clone", "-q", "--bare", ".", bare);
    expect((await on(bare).locate()).url).toBe(bare);
  });

  it("says what is wrong with it, and works once that is mended", async () => {
    const path = join(folder, "later");
    const { locate, git } = on(path);
    await expect(locate()).rejects.toThrow(/later does not exist\. Set the project's `source`/);
    mkdirSync(path);
    await expect(locate()).rejects.toThrow(/later is not a git repository/);
    await git.at(path).exec(["init"]);
    expect((await locate()).url).toBe(path);
  });

  it("is on GitHub when its origin is, however git rewrites that", async () => {
    const repository = newRepository();
    repository.git("remote", "set-url", "origin", `${github.url}/acme/api.git`);
    repository.git("config", `url.${repository.origin}.insteadOf`, `${github.url}/acme/api.git`);
    expect(await on(repository.path).locate()).toMatchObject({ url: repository.origin, repository: "acme/api" });
  });
});

describe("a URL", () => {
  it.each([
    ["https://github.com/acme/api", "https://api.github.com", "acme/api"],
    ["https://www.GitHub.com/acme/api.js.git/", "https://api.github.com", "acme/api.js"],
    ["git@github.com:acme/api.git", "https://api.github.com", "acme/api"],
    ["ssh://git@ssh.github.com:443/acme/api.git", "https://api.github.com", "acme/api"],
    ["git@git.example.com:acme/api", "https://git.example.com:8443/api/v3", "acme/api"],
    ["https://acme.ghe.com/acme/api", "https://api.acme.ghe.com", "acme/api"],
    ["https://github.com/acme/api", "https://git.example.com/api/v3", undefined],
    ["https://github.com.example.com/acme/api", "https://api.github.com", undefined],
    ["http://127.0.0.1:2/acme/api", "http://127.0.0.1:1", undefined],
  ])("%s on %s names %s", (url, apiUrl, name) => expect(repositoryAt(url, apiUrl)?.name).toBe(name));

  it("elsewhere is plain git, and gets no token", async () => {
    const remote = await on("git@git.example.com:team/api.git").locate();
    expect(remote).toMatchObject({ url: "git@git.example.com:team/api.git", local: false, repository: null });
    expect(await remote.gitEnv()).toEqual({});
  });

  it("has its password moved to the environment", async () => {
    const { locate, git, secrets } = remotesFor(folder, `${github.url.replace("//", `//ci:${github.token}@`)}/acme/api.git`);
    const remote = await locate();
    expect(remote).toMatchObject({ url: `${github.url}/acme/api.git`, repository: null });
    expect(await listRemote(git, remote)).toContain(sample.head());
    expect(secrets.foundIn(github.token)).toBe(true);
  });
});

describe("GitHub", () => {
  it("is found by owner/repo or by the address of any page", async () => {
    for (const source of ["acme/api", "ACME/api.git", `${github.url}/acme/api/tree/main`, `${new URL(github.url).host}/acme/api`])
      expect(await on(source).locate()).toMatchObject({ url: `${github.url}/Acme/Api.git`, local: false, repository: "acme/api" });
  });

  it("follows a renamed repository", async () => {
    await github.createRepository("acme/old");
    github.rename("acme/old", "acme/new");
    expect((await on("acme/old").locate()).repository).toBe("acme/new");
  });

  it("gives git the token for its own host only, and lets no helper save it", async () => {
    const settings = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "credential.helper", GIT_CONFIG_VALUE_0: "store" };
    const { locate, git, home } = on("acme/api", { GITHUB_TOKEN: `${github.token}\n`, ...settings });
    const remote = await locate();
    expect(await listRemote(git, remote)).toContain(sample.head());
    expect(existsSync(home.path(".git-credentials"))).toBe(false);

    const other = await startGitHub();
    other.tokens.set(github.token, "fleet-user");
    await other.createRepository("acme/api");
    await expect(listRemote(git, remote, `${other.url}/acme/api.git`)).rejects.toThrow(/could not read Username/);
    await other.close();
  });

  it("names an expired token and a missing repository, and recovers from both", async () => {
    const { locate } = on("acme/web", { GITHUB_TOKEN: "ghp_expired" });
    await expect(locate()).rejects.toThrow(/GITHUB_TOKEN has expired or is wrong\. Set a new one/);
    github.tokens.set("ghp_expired", "fleet-user");
    await expect(locate()).rejects.toThrow(/no repository acme\/web that Fleet's token can see\. Correct/);
    await github.createRepository("acme/web");
    expect((await locate()).repository).toBe("acme/web");
  });

  it("uses the gh login, and asks again after it has expired", async () => {
    const bin = mkdtempSync(join(folder, "bin-"));
    const gh = (script) => writeFileSync(join(bin, "gh"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const { locate, secrets } = on("acme/api", { PATH: bin });
    await expect(locate()).rejects.toThrow(/not signed in .* `gh auth login`; or set GITHUB_TOKEN/);
    gh("echo gho_expired");
    await expect(locate()).rejects.toThrow(/The `gh` login has expired/);
    gh(`test "$*" = "auth token --hostname ${new URL(github.url).host}" && echo ${github.token}`);
    expect((await locate()).repository).toBe("acme/api");
    expect(secrets.foundIn(github.token)).toBe(true);
  });

  it("signs in as an App, and replaces a revoked token", async () => {
    const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    github.app = { id: 7, publicKey };
    const key = privateKey.export({ type: "pkcs1", format: "pem" }).replaceAll("\n", "\\n");
    const env = { GITHUB_APP_ID: "7", GITHUB_APP_PRIVATE_KEY: key };
    const { locate, git, secrets } = on("acme/api", env);
    const remote = await locate();
    expect(await listRemote(git, remote)).toContain(sample.head());
    expect(github.calls(/access_tokens/)).toHaveLength(1);

    const token = [...github.tokens.keys()].at(-1);
    expect(secrets.foundIn(token)).toBe(true);
    github.tokens.delete(token);
    await expect(locate()).rejects.toThrow(/App's token has expired or was revoked/);
    expect(await listRemote(git, remote)).toContain(sample.head());

    await expect(on("acme/none", env).locate()).rejects.toThrow(/App 7 is not installed on acme\/none/);
    await expect(on("acme/api", { ...env, GITHUB_APP_PRIVATE_KEY: "key.pem" }).locate()).rejects.toThrow(/the text of the \.pem file/);
  });

  it("reads an issue, or says why not", async () => {
    const { number } = github.repository("acme/api").openIssue("Add a health endpoint");
    const { remotes } = on("acme/api");
    const url = `${github.url}/Acme/Api/issues/${number}`;
    expect(await remotes.issue("acme/api", number)).toEqual({ title: "Add a health endpoint", body: "", url });
    expect(await remotes.issue("acme/api", 99)).toMatchObject({
      refused: "issue-unreadable",
      message: expect.stringContaining("acme/api#99"),
    });
  });
});
