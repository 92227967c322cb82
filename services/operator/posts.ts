import { readSorties, unknownMission } from "../../shared/bus/missions.ts";
import { resolveAddressee } from "../../shared/protocol/addressees.ts";
import type { CallInput, CallOutput } from "../../shared/protocol/calls.ts";
import { findProject, unknownProject } from "../../shared/protocol/config.ts";
import { addressChannel, addresses, addressOf, type Channel } from "../../shared/protocol/entry.ts";
import type { Author } from "../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../shared/protocol/refusal.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { askId, type Asks } from "./asks.ts";
import type { Missions } from "./missions.ts";
import { parseCommand } from "./rules/command.ts";
import { memberOf } from "./rules/decide.ts";
import type { MissionState } from "./rules/evolve.ts";

type Context = Pick<Runtime, "bus" | "config">;

export interface Destination {
  channel: Channel;
  /** Null for an invitation that names no mission. */
  mission: MissionState | null;
  to?: string;
}

/** Where a post goes, or why it reaches nobody. */
export async function destinationOf(
  { bus, config }: Context,
  missions: Missions,
  { channel, mission: invitedTo, to, author }: { channel: Channel; mission?: string; to?: string; author?: Author },
): Promise<Destination | Refusal> {
  if (channel.kind === "address") {
    const project = findProject(config(), channel.id);
    if (project === undefined) return unknownProject(config(), channel.id);
    const mission = invitedTo === undefined ? null : await missions.get(invitedTo);
    return invitedTo !== undefined && !mission ? unknownMission(invitedTo) : { channel: addressChannel(project), mission };
  }
  const id = channel.kind === "mission" ? channel.id : (await bus.views.get(VIEWS.arbitration, channel.id))?.mission;
  if (id === undefined)
    return refuse("unknown-arbitration", `There is no arbitration "${channel.id}". \`fleet status\` lists a mission's.`);
  const mission = await missions.get(id);
  if (!mission) return unknownMission(id);
  if (to === undefined) return { channel, mission };
  if (channel.kind === "arbitration")
    return refuse("wakes-nobody", `An arbitration's channel wakes no agent. Write to ${to} in mission ${id}.`);

  const sorties = await readSorties(bus, mission);
  // A guest is in no project but, like an agent, cannot reopen a sortie that has ended.
  const resolved = resolveAddressee(to, config(), mission, sorties, author?.role === "guest" ? "" : undefined);
  // A Captain that has been asked can be written to before its sortie has opened.
  const expected = mission.projects
    .filter((name) => !sorties.some(({ project }) => project === name))
    .map((name) => ({ role: "captain" as const, name }));
  const starting = expected.find((captain) => addresses(to, captain));
  if (!isRefusal(resolved)) return { channel, mission, to: resolved };
  return starting ? { channel, mission, to: addressOf(starting) } : resolved;
}

/** Publishes a person's post for them. */
export async function post(
  context: Context,
  missions: Missions,
  asks: Asks,
  input: CallInput<"operator", "post">,
): Promise<CallOutput<"operator", "post"> | Refusal> {
  const destination = await destinationOf(context, missions, input);
  if (isRefusal(destination)) return destination;
  const { channel, mission, to } = destination;
  const { person, text } = input;
  const id = askId(input);

  // With no Captain to hear it, or none needed, it is the Operator's like any ask.
  const forOperator =
    mission?.projects.length === 0 || mission?.asks.includes(id) || parseCommand(context.config(), text)?.verb === "status";
  if (channel.kind === "mission" && to === undefined && forOperator) {
    const asked = await asks.take({ id: input.id, person, text, mission: channel.id });
    return isRefusal(asked) ? asked : { seq: (await context.bus.channels.list(channel)).find((entry) => entry.id === id)!.seq };
  }
  const addressed = /^(?:captain|pod)\.([^/]+)/.exec(to ?? "")?.[1];
  const member = memberOf(
    context.config(),
    person,
    channel.kind === "address" ? [channel.id] : addressed ? [addressed] : mission!.projects,
  );
  if (mission) await missions.join(mission.id, member);
  const invitedTo = channel.kind === "address" ? mission?.id : undefined;
  return {
    seq: await context.bus.channels.post(channel, member, {
      id,
      text,
      to,
      mission: invitedTo,
      label: person.name,
      surface: person.surface,
    }),
  };
}
