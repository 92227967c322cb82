import { addressChannel } from "../protocol/entry.ts";
import { VIEWS } from "../protocol/views.ts";
import type { Bus } from "./bus.ts";

/** Whether a project has an invitation to the mission still to answer, or else a sortie open in it. */
export async function standingOf(bus: Bus, mission: string, project: string): Promise<"invited" | "present" | "absent"> {
  const view = await bus.views.get(VIEWS.project, project);
  const unheard = await bus.channels.list(addressChannel(project), view?.heard ?? 0);
  if ([...(view?.invitations ?? []), ...unheard].some((each) => each.mission === mission)) return "invited";
  return view?.open.includes(mission) ? "present" : "absent";
}
