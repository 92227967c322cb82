import { existsSync, realpathSync } from "node:fs";
import { unknownMission } from "../../shared/bus/missions.ts";
import type { WorkingCopy } from "../../shared/protocol/api.ts";
import { findProject, unknownProject } from "../../shared/protocol/config.ts";
import type { Mission } from "../../shared/protocol/mission.ts";
import { refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import type { Request } from "../../shared/protocol/request.ts";
import { type ViewKind, VIEWS } from "../../shared/protocol/views.ts";
import type { Gateway } from "./gateway.ts";
import { must } from "./http.ts";

const SHOWN = 5;

/** By its id, or by any start of it that no other shares. */
async function find<T>({ bus, catalogue }: Gateway, kind: ViewKind<T>, written: string, unknown: Refusal): Promise<T> {
  const exact = await bus.views.get(kind, written);
  if (exact) return exact;
  const start = written.trim().toLowerCase();
  const ids = start ? [...(await catalogue.changedAt(kind)).keys()].filter((id) => id.toLowerCase().startsWith(start)) : [];
  if (ids.length > 1) {
    must(refuse("ambiguous-id", `"${written}" starts the ids of several, such as ${ids.slice(-SHOWN).join(", ")}. Give more of it.`));
  }
  return must((await bus.views.get(kind, ids[0] ?? "")) ?? unknown);
}

export const missionOf = (gateway: Gateway, written: string): Promise<Mission> =>
  find(gateway, VIEWS.mission, written, unknownMission(written));

export function requestOf(gateway: Gateway, written: string): Promise<Request> {
  const unknown = refuse("unknown-request", `There is no request "${written}". \`fleet inbox\` lists the open ones.`);
  return find(gateway, VIEWS.request, written, unknown);
}

export const projectOf = ({ config }: Gateway, written: string): string =>
  must(findProject(config(), written) ?? unknownProject(config(), written));

/** The same for the HTTPS and SSH addresses of one repository. */
const hostAndPath = (remote: string): string =>
  remote
    .toLowerCase()
    .replace(/^([a-z+]+:\/\/)?([^@/]+@)?/, "")
    .replace(/:(\d+\/)?/, "/")
    .replace(/(\.git)?\/*$/, "");

/** The project whose source is this working copy or, failing that, its origin. */
export function projectAt({ config, home }: Gateway, { root, origin }: WorkingCopy): string | undefined {
  const { projects, github } = config();
  const githubHost = new URL(github.apiUrl).hostname.replace(/^api\./, "");
  const place = (source: string): string =>
    existsSync(home.sourcePath(source)) ? realpathSync(home.sourcePath(source)) : hostAndPath(source);
  const named = (wanted: string): string | undefined =>
    Object.entries(projects).find(([, { source }]) => [place(source), `${githubHost}/${place(source)}`].includes(place(wanted)))?.[0];
  return named(root) ?? (origin === undefined ? undefined : named(origin));
}
