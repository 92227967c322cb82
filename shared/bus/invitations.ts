import { addressChannel } from "../protocol/entry.ts";
import { VIEWS } from "../protocol/views.ts";
import type { Bus } from "./bus.ts";

/** Whether a project is considering an invitation to the mission, has yet to hear one, or has accepted. */
export async function isInvited(bus: Bus, mission: string, project: string): Promise<boolean> {
  const view = await bus.views.get(VIEWS.project, project);
  const unheard = await bus.channels.list(addressChannel(project), view?.heard ?? 0);
  return view?.open.includes(mission) || [...(view?.invitations ?? []), ...unheard].some((each) => each.mission === mission);
}
