import type { types } from "@slack/bolt";
import type { InboxItem } from "../../../shared/protocol/request.ts";
import type { MissionStatus } from "../../../shared/protocol/status.ts";
import { type Block, context, count, divider, dotted, header, inert, link, moment, section } from "./blocks.ts";
import { readButton } from "./reader.ts";
import { requestHeading } from "./request.ts";
import { MISSION_STATES } from "./status.ts";

const MOST_REQUESTS = 40;

export interface HomeMission {
  status: MissionStatus;
  /** A link to its thread. */
  url?: string;
}

function missionRow({ status, url }: HomeMission): Block {
  const [icon, words] = MISSION_STATES[status.state];
  const projects = inert(status.sorties.map(({ project }) => project).join(", "));
  return section(`${icon} *${inert(status.title)}*\n${dotted(words, projects, `\`${status.id}\``, url && link(url, "Thread"))}`);
}

export function homeView(waiting: InboxItem[], missions: HomeMission[]): types.HomeView {
  const requests = waiting
    .slice(0, MOST_REQUESTS)
    .map((item) => section(`${requestHeading(item)}\nSince ${moment(item.openedAt)}`, readButton("Review", { request: item.id })));
  const hidden = waiting.length - requests.length;
  return {
    type: "home",
    blocks: [
      header("Waiting on you"),
      ...(requests.length > 0 ? requests : [context("Nothing waits on you.")]),
      ...(hidden > 0 ? [context(`And ${count(hidden, "more request")}: \`/fleet inbox\``)] : []),
      divider,
      header("Your missions"),
      ...(missions.length > 0
        ? missions.map(missionRow)
        : [context("None yet. Mention me in a channel, or write to me here, with what you need.")]),
    ],
  };
}
