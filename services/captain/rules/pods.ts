import { headline, Name, sameName, shortCommit } from "../../../shared/protocol/names.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Placement, Pod, Report, Sortie } from "../../../shared/protocol/sortie.ts";
import type { Draft } from "./draft.ts";
import { CAPTAIN } from "./events.ts";
import { addresseeOf, addressOfAgent, allPods, livePods, podNamed, podOf } from "./lookup.ts";
import { planGateOf, sealOf } from "./rounds.ts";

export const nextPodId = (sortie: Sortie, name: string): string =>
  `pod-${sortie.mission}-${sortie.project}-${allPods(sortie).length + 1}-${name}`;

export function maySpawn(draft: Draft, name: string): Refusal | undefined {
  const { round, setting } = draft;
  const refusal = sealOf(round) ?? planGateOf(draft);
  if (refusal) return refusal;
  if (!Name.safeParse(name).success || name.length > 40 || sameName(name, CAPTAIN)) {
    return refuse(
      "invalid-name",
      'A Pod\'s name is up to 40 ASCII letters, digits, - and _, starts with a letter or digit, and is not "captain".',
    );
  }
  if (livePods(round).some((pod) => sameName(pod.name, name))) {
    return refuse("name-taken", `This round already has a Pod "${name}". Use message_agent, or choose another name.`);
  }
  // Pods retired with an earlier delivery of this round are gone for good, so an amendment gets the full cap.
  const counted = round.pullRequest
    ? round.pods.filter((pod) => pod.life === "live" || !round.noticed.includes(`delivered:${pod.id}`))
    : round.pods;
  const cap = setting.config.maxPods + round.extraPods;
  if (counted.length >= cap)
    return refuse("cap-reached", `This round has had its ${cap} Pods. Use message_agent, or ask for more with raise_cap.`);
}

export interface Spawn {
  id: string;
  name: string;
  brief: string;
  agent?: string;
  start: string;
  placement: Placement;
}

export function spawn(draft: Draft, { id, name, brief, agent, start, placement }: Spawn): Refusal | undefined {
  const refusal = maySpawn(draft, name);
  if (refusal) return refusal;
  draft.add({ type: "pod-spawned", round: draft.round.number, id, name, agentName: agent, start, placement, from: draft.sortie.heard });
  draft.sayAs(CAPTAIN, { kind: "brief", text: brief, to: addressOfAgent(draft.sortie, id) });
}

export function livePodNamed({ sortie, round }: Draft, name: string): Pod | Refusal {
  const pod = podNamed(sortie, name);
  const names = livePods(round).map((each) => each.name);
  if (!pod)
    return refuse(
      "unknown-agent",
      `There is no Pod "${name}". ${names.length ? `This round has: ${names.join(", ")}.` : "This round has none."}`,
    );
  return pod.life === "live"
    ? pod
    : refuse("agent-retired", `The Pod "${pod.name}" is retired; its branch is ${pod.branch}. Spawn a new one.`);
}

export function message(draft: Draft, name: string, text: string): Refusal | undefined {
  const pod = livePodNamed(draft, name);
  if (isRefusal(pod)) return pod;
  if (pod.seat.stopped) return refuse("agent-stopped", `A person stopped the Pod "${pod.name}". Their next message resumes it.`);
  draft.add({ type: "pod-briefed", pod: pod.id });
  draft.sayAs(CAPTAIN, { kind: "brief", text, to: addressOfAgent(draft.sortie, pod.id) });
}

export function dismiss(draft: Draft, name: string): Refusal | Pod {
  const pod = livePodNamed(draft, name);
  if (isRefusal(pod)) return pod;
  draft.add({ type: "pod-retired", pod: pod.id });
  draft.withdraw((pending) => pending.pod === pod.id, "The Pod that asked was dismissed.");
  draft.progress(`The Pod ${pod.name} was dismissed. Its branch ${pod.branch} is kept.`);
  return pod;
}

/** `isNew` says whether the commit holds anything that the round's branch does not. */
export function report(draft: Draft, id: string, handed: Report, isNew: boolean): Refusal | undefined {
  const pod = podOf(draft.sortie, id)!;
  if (!isNew && pod.merged === null) {
    return refuse(
      "no-commits",
      "Your branch has no commits of its own. Commit your work and report again, or end your turn saying why there is none.",
    );
  }
  draft.add({ type: "pod-reported", pod: id, report: { ...handed, summary: headline(handed.summary, 200) } });
  if (!isNew) draft.add({ type: "pod-merged", pod: id, commit: handed.commit });
  const state = pod.merged === handed.commit ? "No new commits" : `Ready to merge at ${shortCommit(handed.commit)} on ${pod.branch}`;
  draft.sayAs(id, { kind: "report", text: `${handed.summary}\n\n(${state}.)`, to: addressOfAgent(draft.sortie, CAPTAIN) });
}

export function movePod(draft: Draft, id: string, placement: Placement): void {
  const { name, host, report, life } = podOf(draft.sortie, id)!;
  if (life !== "live") return;
  draft.add({ type: "pod-moved", pod: id, placement });
  const from = report ? "its last report" : "its start";
  draft.progress(`The host ${host} does not answer, so the Pod ${name} goes on from ${from} on ${placement.host}.`);
}

export function archivePod(draft: Draft, id: string, kept: string | undefined): void {
  const pod = podOf(draft.sortie, id)!;
  if (pod.life !== "retiring") return;
  draft.add({ type: "pod-archived", pod: id, kept });
  if (kept) draft.progress(`The checkout of the Pod ${pod.name} is kept at ${pod.worktree}: ${kept}\n\`fleet gc\` saves and removes it.`);
}

export function askQuestion(draft: Draft, agent: string, question: string): string {
  const { role, name } = addresseeOf(draft.sortie, agent);
  const pod = agent === CAPTAIN ? undefined : agent;
  if (pod) draft.add({ type: "pod-asked", pod });
  return draft.askCouncil({
    purpose: "question",
    kind: "question",
    round: draft.round.number,
    pod,
    revision: draft.round.head ?? "",
    title: headline(question),
    effect: `The answer goes to ${pod ? `the Pod ${name}` : "the Captain"} of ${draft.setting.name}. It approves nothing.`,
    body: question,
    by: { role, name },
  });
}
