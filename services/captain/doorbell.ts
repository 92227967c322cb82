import type { Bus } from "../../shared/bus/bus.ts";
import type { Channel, Entry } from "../../shared/protocol/entry.ts";
import { VIEWS } from "../../shared/protocol/views.ts";
import type { Captain } from "./captain.ts";
import { answerSummons, followReferral, listenToAddress, listenToMission } from "./effects/listening.ts";
import { lookAround, reconcile } from "./reconcile.ts";
import { isPersonsMessage } from "./rules/hearing.ts";

/** Entries that may release something that a sortie waits for. */
const NEWS: Entry["kind"][] = ["delivery", "ended", "ruling", "arbitration", "answer"];

/** The projects whose Captains must consider an entry. Chatter concerns none; it is read with the next prompt. */
function concerned(entry: Entry): string[] | "the mission's" {
  const { channel, kind, to, project } = entry;
  if (channel.kind !== "mission") return channel.kind === "address" ? [channel.id] : [];
  if (kind === "decision" && project) return [project];
  const named = /^captain\.([\w-]+)$|^pod\.([\w-]+)\//.exec(to ?? "");
  if (named && kind !== "progress" && entry.author.role !== "guest") return [named[1] ?? named[2]!];
  return kind === "decision" || NEWS.includes(kind) || isPersonsMessage(entry) || (to !== undefined && kind === "message")
    ? "the mission's"
    : [];
}

/** Rings for each project that an entry concerns. Those known to be in the mission do not wait for the look-up of the rest. */
export async function ringAll(
  bus: Bus,
  entry: Entry,
  known: (mission: string) => string[],
  ringFor: (project: string) => Promise<unknown>,
): Promise<void> {
  const projects = concerned(entry);
  if (Array.isArray(projects)) return void (await Promise.all(projects.map(ringFor)));
  const first = known(entry.channel.id);
  const ringRest = async (): Promise<unknown> => {
    const rest = (await bus.views.get(VIEWS.mission, entry.channel.id))?.projects.filter((project) => !first.includes(project));
    return Promise.all((rest ?? []).map(ringFor));
  };
  await Promise.all([...first.map(ringFor), ringRest()]);
}

/** A Captain reads from its own place in a channel, so a ring may come twice or out of order. */
export async function ring(captain: Captain, { kind, id }: Channel, seq: number): Promise<void> {
  if (kind === "address") return listenToAddress(captain);
  if (!captain.ledger.open(id)) {
    // A successor may have opened it, and must then get this ring.
    await captain.ledger.confirm();
    await answerSummons(captain, id, seq);
  }
  const waiting = captain.ledger.project.invitations.some(({ mission, request }) => mission === id && request);
  const outward =
    waiting || captain.ledger.open(id)?.rounds.some(({ pullRequest, after }) => pullRequest?.state === "open" || after.length > 0);
  await listenToMission(captain, id, seq);
  if (outward) {
    const entry = await captain.bus.channels.at({ kind, id }, seq);
    if (waiting && entry?.kind === "decision") await followReferral(captain, id);
    if (entry && NEWS.includes(entry.kind)) lookAround(captain, id);
  }
  // A budget that has been renewed changes nothing in this ledger.
  reconcile(captain, id);
  await captain.ledger.flushed();
}
