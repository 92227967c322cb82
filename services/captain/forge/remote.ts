import { existsSync } from "node:fs";
import type { Environment } from "../../../shared/git/run.ts";
import { unknownProject } from "../../../shared/protocol/config.ts";
import { causeOf, type Refusal, refuse } from "../../../shared/protocol/refusal.ts";
import { credentialEnv } from "./credentials.ts";
import type { ForgeRuntime, Remote } from "./forge.ts";
import type { GitHub } from "./github/github.ts";
import { PlainForge } from "./plain/plain-forge.ts";
import { type Address, addressOf, isUrl, originOf, repositoryAt, repositoryRoot, shorthandOf } from "./source.ts";

/** Finds where each project's code and pull requests live. A failure is never remembered, so any call can be tried again. */
export class Remotes {
  private readonly githubs = new Map<string, GitHub>();

  constructor(
    private readonly runtime: ForgeRuntime,
    private readonly env: Environment,
  ) {}

  async locate(project: string): Promise<Remote> {
    const { home } = this.runtime;
    const config = this.runtime.config();
    const source = config.projects[project]?.source;
    if (source === undefined) throw new Error(unknownProject(config, project).message);

    const path = home.sourcePath(source);
    if (!existsSync(path)) {
      const name = shorthandOf(source, config.github.apiUrl);
      if (name) return (await this.github()).remote(name);
      if (isUrl(source)) return this.at(addressOf(source, home.root), source);
    }
    const root = await repositoryRoot(path, this.env);
    const origin = await originOf(root, this.env);
    return origin ? this.at(addressOf(origin.effective, root), origin.written) : this.plain({ url: root, local: true });
  }

  async issue(repository: string, number: number): Promise<{ title: string; body: string; url: string } | Refusal> {
    try {
      return await (await this.github()).issue(repository, number);
    } catch (error) {
      return refuse("issue-unreadable", `Cannot read ${repository}#${number}. ${causeOf(error)}`);
    }
  }

  private async at(address: Address, written: string): Promise<Remote> {
    const { apiUrl } = this.runtime.config().github;
    if (address.login) this.runtime.secrets.add(address.login.password || address.login.username);
    const repository = repositoryAt(written, apiUrl) ?? repositoryAt(address.url, apiUrl);
    if (repository) return (await this.github()).remote(repository.name, repository.page ? undefined : address);
    return this.plain(address.local ? { url: await repositoryRoot(address.url, this.env), local: true } : address);
  }

  private plain({ url, local, login }: Address): Remote {
    return {
      url,
      local,
      repository: null,
      gitEnv: () => Promise.resolve(login ? credentialEnv(url, login, this.env) : {}),
      forge: (workbench) => new PlainForge(workbench, url),
    };
  }

  private async github(): Promise<GitHub> {
    // Loaded on first use, so that a fleet on plain git never pays for octokit.
    const { GitHub } = await import("./github/github.ts");
    const { apiUrl } = this.runtime.config().github;
    if (!this.githubs.has(apiUrl)) this.githubs.set(apiUrl, new GitHub(apiUrl.replace(/\/+$/, ""), this.runtime, this.env));
    return this.githubs.get(apiUrl)!;
  }
}
