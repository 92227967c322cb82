import type { Entry } from "../../../shared/protocol/entry.ts";
import type { InboxItem, Request } from "../../../shared/protocol/request.ts";
import type { MissionStatus, RoundStatus } from "../../../shared/protocol/status.ts";
import type { Usage } from "../../../shared/protocol/usage.ts";
import type { Output, Style } from "./output.ts";
import { columns, indent, oneLine, when } from "./text.ts";

const STYLES: Partial<Record<Entry["kind"], Style>> = { failure: "red", delivery: "green", ended: "green", progress: "dim" };

export const cost = ({ usd, tokens, turns }: Usage): string => `$${usd.toFixed(2)}, ${tokens} tokens, ${turns} turns`;

export function showEntry(out: Output, { at, author, label, to, kind, text }: Entry): void {
  const heading = [when(at), `${author.role}.${author.name}`, label && `(${label})`, to && `to ${to}`, kind !== "message" && `[${kind}]`];
  out.line(oneLine(heading.filter(Boolean).join(" ")), STYLES[kind] ?? "bold");
  out.line(indent(text));
}

export function showInbox(out: Output, inbox: InboxItem[]): void {
  const rows = inbox.map(({ id, kind, mission, project, parties, title }) => [id, kind, mission, parties?.join(",") ?? project, title]);
  out.table(["REQUEST", "KIND", "MISSION", "PROJECT", "TITLE"], rows, "Nothing waits on you.");
}

export const takesAnswer = ({ kind, approvable }: Pick<Request, "kind" | "approvable">): boolean =>
  (kind === "question" && !approvable) || kind === "ruling";

export function showRequest(out: Output, request: Request): void {
  const { id, kind, title, project, mission, revision, body, notes, merge, positions, decision, lapsed } = request;
  const section = (heading: string, text: string | undefined): void => {
    if (!text) return;
    out.line(`\n${heading}`, "bold");
    out.line(indent(text));
  };
  out.line(oneLine(`${kind} request ${id}: ${title}`), "yellow");
  out.line(`project ${project}, mission ${mission}, revision ${revision}, ${request.state}`, "dim");
  section(`From ${request.by.role}.${request.by.name}`, body);
  for (const position of positions ?? []) section(`${position.project} ${position.stance}s`, position.text);
  if (merge) {
    section(`Pull request #${merge.number}`, `${merge.url}\n${merge.diffstat}`);
    section("Checks", columns(merge.checks.map(({ name, state }) => [name, state])).join("\n") || "no checks");
    section("Since the last review", merge.sinceLastReview);
  }
  section("Note", notes?.join("\n"));
  if (request.state === "open") section("What follows", request.effect);
  if (decision)
    section("Decided", `${decision.verdict} by ${decision.by.name} (${decision.by.surface}), ${when(decision.at)}\n${decision.text}`);
  section("Lapsed", lapsed?.reason);
}

function showRound(out: Output, { number, title, state, branch, pullRequest, checks, after, pods }: RoundStatus): void {
  out.line(oneLine(`  round ${number}, ${state}: ${title}`));
  const facts = [
    ["branch", branch],
    ["pull request", pullRequest && `#${pullRequest.number} ${pullRequest.state} ${pullRequest.url}`],
    ["checks", checks.map(({ name, state }) => `${name} ${state}`).join(", ")],
    ["lands after", after.join(", ")],
    ...pods.map(({ name, state, problem, kept, usage }) => [
      `pod ${name}`,
      [state, cost(usage), problem, kept && `checkout kept: ${kept}`].filter(Boolean).join("; "),
    ]),
  ];
  for (const line of columns(facts.filter((fact): fact is string[] => Boolean(fact[1])))) out.line(`    ${line}`);
}

export function showMission(out: Output, { id, title, state, usage, sorties }: MissionStatus): void {
  out.line(oneLine(`${id}, ${state}: ${title}`), "bold");
  out.line(cost(usage), "dim");
  for (const sortie of sorties) {
    out.line(`\n${sortie.project}, ${sortie.state}; Captain ${sortie.captain}`, "bold");
    for (const round of sortie.rounds) showRound(out, round);
    for (const request of sortie.requests) out.line(`  waits on the Council: fleet show ${request}`, "yellow");
    for (const arbitration of sortie.arbitrations) out.line(`  in arbitration: fleet log --arbitration ${arbitration}`, "yellow");
    for (const problem of sortie.problems) out.line(indent(problem), "red");
  }
}
