import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where things are in `FLEET_HOME`. */
export class Home {
  constructor(readonly root: string) {}

  static from(env: NodeJS.ProcessEnv): Home {
    return new Home(resolve(env.FLEET_HOME || join(homedir(), ".local/share/fleet")));
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  get configFile(): string {
    return this.path("fleet.yaml");
  }

  /** Fleet's own clone, always on the base branch. */
  checkout(project: string): string {
    return this.path("projects", project, "checkout");
  }

  /** A sortie's integration worktree. */
  worktree(project: string, mission: string): string {
    return this.path("projects", project, "sorties", mission);
  }

  /** A `source` as a path on this host, whether or not anything is there. */
  sourcePath(source: string): string {
    return resolve(this.root, source.replace(/^~(?=\/|$)/, homedir()));
  }
}
