import { LRUCache } from "lru-cache";
import { isRefusal } from "../../shared/protocol/refusal.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { locationsIn } from "./rules/references.ts";
import type { Directory } from "./rules/route.ts";

/** Looks up where the projects' repositories are, which only the captain service knows. */
export class Directories {
  private readonly located: LRUCache<string, string[], string>;

  constructor(private readonly runtime: Pick<Runtime, "bus" | "config">) {
    this.located = new LRUCache({
      max: 10_000,
      ttl: 60_000,
      fetchMethod: async (_key, _stale, { context: project }) => {
        const found = await runtime.bus.calls.call("captain", "locate", { project });
        return isRefusal(found) ? undefined : [found.remote, ...(found.repository === null ? [] : [found.repository])];
      },
    });
  }

  /** Enough to route these texts. Nothing is looked up unless one of them may name a repository. */
  async covering(...texts: (string | undefined)[]): Promise<Directory> {
    const config = this.runtime.config();
    const needed = texts.some((text) => text !== undefined && locationsIn(text).length > 0);
    const locations = Object.entries(config.projects).map(async ([project, { source }]) => {
      const found = needed ? await this.located.fetch(`${project} ${source}`, { context: project }) : undefined;
      return [project, [source, ...(found ?? [])]] as const;
    });
    return { config, locations: Object.fromEntries((await Promise.all(locations)).map(([project, each]) => [project, [...each]])) };
  }
}
