import { join } from "node:path";
import { signal, startStandby, supervisionOf } from "../harness/crashes.ts";
import { startGitHub } from "../harness/github.ts";
import { processesIn } from "../harness/processes.ts";
import { Repository } from "../harness/repository.ts";
import { LEAD, startSlack } from "../harness/slack.ts";
import { TestFleet } from "../harness/test-fleet.ts";
import { waitFor } from "../harness/wait.ts";
import { Control } from "./control.ts";
import { People } from "./people.ts";

export const PROJECTS = {
  api: { onGitHub: true, mergeMethod: "squash" },
  web: { onGitHub: true, mergeMethod: "merge", verify: "test -f README.md" },
  tools: { mergeMethod: "squash" },
};

/** One fleet of the test-only build, with two captain processes, its stand-ins and its people. */
export class Stage {
  /** Everything that Fleet has acknowledged, and the missions that were asked for. */
  promises = [];

  static async open(dist) {
    const stage = new Stage();
    const [control, slack, github] = await Promise.all([Control.start(), startSlack({ expectsOneInstance: false }), startGitHub()]);
    const fleet = await TestFleet.create({
      dist,
      config: { council: [LEAD], pollSeconds: 2, slack: { apiUrl: slack.apiUrl }, github: { apiUrl: github.apiUrl } },
      env: { ...slack.env, ...control.env, GITHUB_TOKEN: github.token },
    });
    Object.assign(stage, { control, slack, github, fleet, people: new People(fleet, slack, stage.promises) });
    github.rateLimit = Number.MAX_SAFE_INTEGER;
    stage.projects = Object.entries(PROJECTS).map(([name, settings]) => stage.#addProject(name, settings));
    // The supervisor is detached, and would outlive a campaign that is interrupted.
    process.on("exit", () => supervisionOf(fleet) && signal(supervisionOf(fleet).supervisor.pid, "SIGKILL"));
    await fleet.up();
    stage.standby = await startStandby(fleet);
    return stage;
  }

  #addProject(name, { onGitHub, ...keys }) {
    const repository = new Repository(join(this.fleet.root, "repositories", name));
    repository.remote("config", "core.logAllRefUpdates", "always");
    this.fleet.addProject(name, { source: onGitHub ? `acme/${name}` : repository.origin, ...keys });
    return { name, repository, hosted: onGitHub ? this.github.host(`acme/${name}`, repository.origin) : undefined };
  }

  /** Stops the fleet, and gives the commands of any processes that outlived it. With `keep`, its files stay. */
  async close({ keep }) {
    const { fleet } = this;
    this.people.abandon();
    await this.standby.stop();
    await fleet.down();
    const orphans = await waitFor("every process to end", () => processesIn(fleet.root).length === 0 && [], 10_000).catch(() =>
      processesIn(fleet.root),
    );
    for (const { pid } of orphans) signal(pid, "SIGKILL");
    if (keep) fleet.puppets.close();
    else await fleet.stop();
    this.control.close();
    await Promise.all([this.slack.close(), this.github.close()]);
    return orphans.map(({ command }) => command.replaceAll("\n", " "));
  }
}
