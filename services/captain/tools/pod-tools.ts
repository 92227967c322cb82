import { isAncestor } from "../../../shared/git/history.ts";
import type { CallInput } from "../../../shared/protocol/calls.ts";
import { explain, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { POD_TOOLS, type Tools } from "../../../shared/protocol/tools.ts";
import type { Captain } from "../captain.ts";
import { leakIn } from "../effects/leaks.ts";
import { podOf, roundWith } from "../rules/lookup.ts";
import { report } from "../rules/pods.ts";
import { offDuty } from "../rules/sorties.ts";
import { type Caller, dispatch, type Handlers, SHARED_HANDLERS } from "./shared-tools.ts";

async function handOver({ captain, mission, agent }: Caller, summary: string, commit: string): Promise<object | Refusal> {
  const { runtime, depot } = captain.station;
  const round = roundWith(captain.sortie(mission), agent);
  const { host, branch } = podOf(captain.sortie(mission), agent)!;
  const { git, fence } = await captain.repository();
  await depot.obtain(captain.name, commit);
  // The Captain reviews a Pod's work by the name of its branch.
  if (host !== runtime.host) await fence.move(branch, commit);
  const head = round.head!;
  const [old, contains, leak] = await Promise.all([
    isAncestor(git, commit, head),
    isAncestor(git, head, commit),
    leakIn(captain, round, commit, "Take it out of your branch's history (amend, or reset and commit again), then report again."),
  ]);
  const refusal =
    leak ??
    (await captain.decide(mission, (draft) => {
      const isNew = !old && commit !== podOf(draft.sortie, agent)!.start;
      return offDuty(draft.sortie, agent) ?? report(draft, agent, { commit, summary, contains: contains ? head : null }, isNew);
    }));
  return refusal ?? { status: "reported", commit, next: "End your turn." };
}

export async function callPodTool(
  captain: Captain,
  { mission, pod, host, tool, input, commit }: CallInput<"captain", "podTool">,
): Promise<object | Refusal> {
  const sortie = await captain.ledger.read(mission);
  // A host that was cut off may still run a Pod that has since moved.
  const known = sortie && podOf(sortie, pod);
  if (!known || (host ?? known.host) !== known.host) return refuse("agent-retired", "You have been retired. End your turn.");
  if (!Object.hasOwn(POD_TOOLS, tool)) return refuse("unknown-tool", `A Pod has no tool "${tool}".`);
  const parsed = (POD_TOOLS as Tools)[tool]!.input.safeParse(input);
  if (!parsed.success) return refuse("invalid-input", explain(parsed.error));
  const handlers: Handlers<typeof POD_TOOLS> = { ...SHARED_HANDLERS, report: (caller, { summary }) => handOver(caller, summary, commit!) };
  return dispatch(handlers, { captain, mission, agent: pod }, tool, parsed.data);
}
