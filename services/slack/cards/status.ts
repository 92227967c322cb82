import { type Arbitration, type Check, isUnresolved } from "../../../shared/protocol/request.ts";
import type { MissionState, MissionStatus, RoundStatus, SortieStatus } from "../../../shared/protocol/status.ts";
import type { Usage } from "../../../shared/protocol/usage.ts";
import { type Block, context, count, dotted, inert, link, type Message, section } from "./blocks.ts";

const MOST_ROWS = 12;

export const MISSION_STATES: Record<MissionState, [icon: string, words: string]> = {
  open: [":eyes:", "Received"],
  working: [":hammer_and_wrench:", "Working"],
  waiting: [":raised_hand:", "Waiting for the Council"],
  paused: [":double_vertical_bar:", "Paused at its budget"],
  stopped: [":octagonal_sign:", "Stopped"],
  delivered: [":package:", "Delivered"],
  "half-landed": [":large_orange_diamond:", "Partly landed"],
  landed: [":white_check_mark:", "Landed"],
  finished: [":white_check_mark:", "Finished"],
  archived: [":file_cabinet:", "Archived"],
};

export interface Dispute {
  arbitration: Arbitration;
  /** Its own Slack channel, if it has one. */
  channel?: string;
}

export function checksLine(checks: Check[]): string | undefined {
  const named = (state: Check["state"]): string[] => checks.filter((check) => check.state === state).map(({ name }) => name);
  if (named("failed").length > 0) return `:x: ${inert(named("failed").join(", "), 120)} failed`;
  if (named("pending").length > 0) return `:hourglass_flowing_sand: ${named("passed").length} of ${count(checks.length, "check")} passed`;
  return checks.length > 0 ? `:white_check_mark: ${count(checks.length, "check")} passed` : undefined;
}

/** Not every agent reports money. */
const cost = ({ usd, turns }: Usage): string | false => (usd > 0 ? `$${usd.toFixed(2)}` : turns > 0 && count(turns, "turn"));

function pullRequestLine({ pullRequest, checks, after, branch }: RoundStatus): string | null {
  if (!pullRequest) return null;
  const isOpen = pullRequest.state === "open";
  return dotted(
    `${link(pullRequest.url, `Pull request #${pullRequest.number}`)} ${pullRequest.state}`,
    !pullRequest.url.startsWith("http") && `\`${inert(branch, 120)}\``,
    isOpen && checksLine(checks),
    isOpen && after.length > 0 && `lands after ${inert(after.join(", "), 100)}`,
  );
}

function row(sortie: SortieStatus): Block {
  const round = sortie.rounds.find(({ number }) => number === sortie.activeRound);
  const pods = round?.pods.filter(({ state }) => state !== "archived") ?? [];
  const others = sortie.rounds.filter((each) => each !== round && each.pullRequest).slice(-3);
  const problems = [...sortie.problems, ...pods.flatMap(({ name, problem }) => (problem ? [`${name}: ${problem}`] : []))];
  const lines = [
    dotted(
      `*${sortie.project}*`,
      round && `round ${round.number}, ${round.state.replace("-", " ")}`,
      sortie.state !== "active" && sortie.state,
      sortie.requests.length > 0 && `:raised_hand: ${count(sortie.requests.length, "request")}`,
      cost(sortie.usage),
    ),
    pods.length > 0 && `Pods: ${inert(pods.map(({ name, state }) => `${name} (${state})`).join(", "), 300)}`,
    round && pullRequestLine(round),
    ...others.map((each) => `Round ${each.number}: ${pullRequestLine(each)}`),
    problems[0] && `:warning: ${inert(problems[0], 200)}`,
  ];
  return section(lines.filter(Boolean).join("\n"));
}

function disputeLine({ arbitration, channel }: Dispute): Block {
  const state = isUnresolved(arbitration) ? "Arbitration" : `Arbitration ${arbitration.state}`;
  return context(`:scales: ${state}${channel ? ` in <#${channel}>` : ""}: ${inert(arbitration.question, 120)}`);
}

export function statusCard(status: MissionStatus, disputes: Dispute[]): Message {
  const [icon, words] = MISSION_STATES[status.state];
  const hidden = status.sorties.length - MOST_ROWS;
  return {
    text: `${words}: ${inert(status.title)}`,
    blocks: [
      section(`${icon} *${words}: ${inert(status.title)}*`),
      ...status.sorties.slice(0, MOST_ROWS).map(row),
      ...(hidden > 0 ? [context(`And ${count(hidden, "more project")}: \`/fleet status ${status.id}\``)] : []),
      ...disputes.slice(-5).map(disputeLine),
      context(
        dotted(
          cost(status.usage),
          status.issue && link(status.issue.url, `${status.issue.repository}#${status.issue.number}`),
          `mission \`${status.id}\``,
        ),
      ),
    ],
  };
}
