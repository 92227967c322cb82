import type { Environment } from "../../../../shared/git/run.ts";
import { credentialEnv } from "../credentials.ts";
import type { ForgeRuntime, Remote } from "../forge.ts";
import { type Address, addressOf } from "../source.ts";
import { Api, failedWith, GitHubError, Repository } from "./api.ts";
import { GitHubForge } from "./github-forge.ts";
import { signIn } from "./sign-in.ts";

/** One GitHub, signed in to once for all the projects that live on it. */
export class GitHub {
  private readonly api: Api;

  constructor(
    apiUrl: string,
    private readonly runtime: ForgeRuntime,
    private readonly env: Environment,
  ) {
    this.api = new Api(apiUrl, signIn(apiUrl, env), runtime.secrets);
  }

  /** Without an address, git uses the one that GitHub gives. */
  async remote(written: string, address?: Address): Promise<Remote> {
    const found = await this.api.get<{ full_name: string; clone_url: string }>(written, "").catch((cause: unknown) => {
      if (!failedWith(cause, 404)) throw cause;
      const next = "Correct the project's `source` in fleet.yaml, or give the token access";
      throw new Error(`GitHub has no repository ${written} that Fleet's token can see. ${next}.`, { cause });
    });
    // A repository that was renamed or moved answers under its new name.
    const name = found.full_name;
    const { url, local } = address ?? addressOf(found.clone_url, this.runtime.home.root);
    return {
      url,
      local,
      repository: name.toLowerCase(),
      gitEnv: async () => credentialEnv(url, { username: "x-access-token", password: await this.tokenForGit(name) }, this.env),
      forge: (workbench) => new GitHubForge(new Repository(this.api, name), workbench, this.runtime),
    };
  }

  async issue(repository: string, number: number): Promise<{ title: string; body: string; url: string }> {
    const issue = await this.api.get<{ title: string; body: string | null; html_url: string }>(repository, `/issues/${number}`);
    return { title: issue.title, body: issue.body ?? "", url: issue.html_url };
  }

  /** Git would say only that authentication failed, so a free, conditional call tries the token first. Git works through other faults. */
  private async tokenForGit(repository: string): Promise<string> {
    await this.api.get(repository, "").catch((error: unknown) => {
      if (!(error instanceof GitHubError) || error.status === 401) throw error;
    });
    return this.api.token(repository);
  }
}
