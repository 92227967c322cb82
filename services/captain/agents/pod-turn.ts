import { accepted, UnreachableError } from "../../../shared/bus/calls.ts";
import { type PodSpec, POLL_MS } from "../../../shared/protocol/calls.ts";
import { missionChannel } from "../../../shared/protocol/entry.ts";
import type { Placement, Pod, Sortie } from "../../../shared/protocol/sortie.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import type { Captain } from "../captain.ts";
import { siblingsOf } from "../effects/neighbours.ts";
import { answers, chooseHost } from "../hosts.ts";
import { hasOpenPull, isOnDuty, isTurnDue, podOf, roundWith } from "../rules/lookup.ts";
import { archivePod, movePod } from "../rules/pods.ts";
import { beginTurn, endTurn } from "../rules/turns.ts";
import { digestOf, REPEAT_NOTE } from "./prompts.ts";
import { CUT_SHORT, reportSpend, showActivity } from "./seats.ts";

/** Reclaiming a checkout first looks through it for unsaved work. */
const RETIRE_MS = 120_000;

const specOf = ({ mission, project }: Sortie, { id, name, agent, start, resumeAt }: Pod): PodSpec => ({
  id,
  mission,
  project,
  name,
  agent,
  start: resumeAt ?? start,
});

/** In a cluster a host that stays silent is given up. A fleet on one host can only wait for its pod service. */
const isHostLost = (captain: Captain, error: unknown): boolean => captain.station.runtime.clustered && error instanceof UnreachableError;

export async function placePod(captain: Captain, pod: PodSpec): Promise<Placement> {
  const { runtime } = captain.station;
  return accepted(await captain.bus.calls.call("pod", "place", pod, { instance: await chooseHost(runtime, runtime.host) }));
}

/** What a Pod may be told to merge. On the Captain's own host it sees the Captain's refs. */
async function refsFor(captain: Captain, sortie: Sortie, pod: Pod): Promise<Record<string, string> | undefined> {
  const { runtime, depot } = captain.station;
  if (pod.host === runtime.host) return undefined;
  const repository = await captain.repository();
  const round = roundWith(sortie, pod.id);
  const refs = { [`refs/heads/${round.branch}`]: round.head! };
  for (const branch of [await repository.baseBranch(), ...sortie.rounds.filter(hasOpenPull).map((each) => each.branch)]) {
    const commit = await repository.git.resolve(`refs/remotes/origin/${branch}`);
    if (commit) await depot.share(captain.name, (refs[`refs/remotes/origin/${branch}`] = commit), round.base!);
  }
  return refs;
}

export async function interruptPod(captain: Captain, sortie: Sortie, id: string): Promise<void> {
  const pod = podOf(sortie, id)!;
  accepted(await captain.bus.calls.call("pod", "interrupt", { pod: specOf(sortie, pod) }, { instance: pod.host }));
}

async function wordsFor(captain: Captain, sortie: Sortie, pod: Pod, repeated: boolean): Promise<{ prompt: string; recap: string }> {
  const { read, shown, usage } = pod.seat;
  const round = roundWith(sortie, pod.id);
  const base = await (await captain.repository()).baseBranch();
  const entries = await captain.bus.channels.list(missionChannel(sortie.mission), usage.turns > 0 ? pod.from : read, shown);
  const where = `[Fleet] The round's branch is ${round.branch}, and the base is origin/${base}. Merge either only when you are told to.`;
  return {
    prompt: [
      where,
      ...(repeated ? [REPEAT_NOTE] : []),
      digestOf(
        sortie,
        pod.id,
        entries.filter(({ seq }) => seq > read),
      ),
    ].join("\n\n"),
    recap: digestOf(
      sortie,
      pod.id,
      entries.filter(({ seq }) => seq <= read),
      { recap: true },
    ),
  };
}

/** Runs a Pod's turn, on another host if its own is lost. */
export async function takePodTurn(captain: Captain, mission: string, id: string): Promise<void> {
  try {
    await followTurn(captain, mission, id);
  } catch (error) {
    const sortie = captain.sortie(mission);
    const pod = podOf(sortie, id)!;
    if (!isHostLost(captain, error) || (await answers(captain.station.runtime, pod.host))) throw error;
    const placement = await placePod(captain, specOf(sortie, { ...pod, resumeAt: pod.report?.commit }));
    await captain.decide(mission, (draft) => movePod(draft, id, placement));
  }
}

/** Begins a Pod's next turn if one is due, and follows a turn to its end, also one that an earlier Captain began. */
async function followTurn(captain: Captain, mission: string, id: string): Promise<void> {
  const before = captain.ledger.open(mission);
  if (!before) return;
  const { seat } = podOf(before, id)!;
  if (!seat.turn) {
    if (!isTurnDue(before, id) || (await captain.station.pauses.holds(mission))) return;
    if (!(await captain.decide(mission, (draft) => beginTurn(draft, id, randomId())))) return;
  }
  const sortie = captain.sortie(mission);
  const pod = podOf(sortie, id)!;
  if (!pod.seat.turn || pod.life !== "live") return;
  const [words, siblings, refs] = await Promise.all([
    wordsFor(captain, sortie, pod, !seat.turn && seat.shown > seat.read),
    siblingsOf(captain, mission),
    refsFor(captain, sortie, pod),
  ]);
  const turn = { pod: specOf(sortie, pod), id: pod.seat.turn.id, siblings, refs, captain: captain.station.runtime.instance, ...words };

  for (let known = pod.seat.turn.activity; ;) {
    captain.signal.throwIfAborted();
    const now = captain.ledger.open(mission);
    if (!now || podOf(now, id)!.life !== "live") return;
    if (!isOnDuty(now, id)) await interruptPod(captain, now, id);
    const { activity, outcome } = isOnDuty(now, id)
      ? accepted(await captain.bus.calls.call("pod", "turn", { ...turn, known }, { instance: pod.host, timeoutMs: 3 * POLL_MS }))
      : { activity: known, outcome: CUT_SHORT };
    if (outcome) {
      await captain.decide(mission, (draft) => endTurn(draft, id, turn.id, outcome));
      return reportSpend(captain, mission);
    }
    if (activity !== known) await showActivity(captain, mission, id, turn.id, (known = activity));
  }
}

export function retirePod(captain: Captain, mission: string, id: string): Promise<void> {
  return captain.lanes.run(`retire ${id}`, async () => {
    const sortie = captain.ledger.open(mission);
    const pod = sortie && podOf(sortie, id);
    if (pod?.life !== "retiring") return;
    const { runtime } = captain.station;
    const gone = runtime.clustered && !(await answers(runtime, pod.host));
    const options = { instance: pod.host, timeoutMs: RETIRE_MS };
    const { kept } = gone
      ? { kept: `Its host ${pod.host} does not answer, and looks at the checkout when it is back.` }
      : accepted(await captain.bus.calls.call("pod", "retire", { pod: specOf(sortie!, pod) }, options));
    await captain.decide(mission, (draft) => archivePod(draft, id, kept));
  });
}
