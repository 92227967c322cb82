import type { RoundStatus, SortieStatus } from "../../../../shared/protocol/status.ts";
import { TASKS } from "../samples.ts";
import { type Format, FORMATS, formatRuled } from "../story.ts";
import type { FleetTools, Heard } from "./tools.ts";

const PLANS = {
  api: "Add a total to each order.\n- Pod `total` writes the code and a test.\n- Pod `docs` describes it, at the same time.\n- The receipt is in web, so invite that project.",
  web: "Show the total on the receipt.\n- Agree with api on how a total is written.\n- Pod `receipt` writes the code and a test.\n- Land after api.",
};

const STATEMENTS = {
  api: ["Whole cents, such as 1250. Sums of cents are exact.", "Other clients will add totals up, and would have to parse them."],
  web: ['A decimal string, such as "12.50". It can be shown as it is.', "Sooner or later, someone will show 1250 as dollars."],
};

const API_PODS = ["total", "docs"];

/** What the script decides from. It reads no prompt, and so does not depend on their wording. */
interface Scene {
  tools: FleetTools;
  sorties: SortieStatus[];
  round: RoundStatus;
  channel: Heard[];
  ruled: Format | undefined;
}

const allAre = ({ pods }: RoundStatus, state: string): boolean => pods.length > 0 && pods.every((pod) => pod.state === state);

async function spawn({ tools }: Scene, names: string[], format: Format): Promise<void> {
  for (const name of names) await tools.call("spawn_agent", { name, brief: TASKS[name]!.brief(format) });
}

async function leadApi(scene: Scene): Promise<unknown> {
  const { tools, sorties, round, channel, ruled } = scene;
  if (round.pods.length === 0) return spawn(scene, API_PODS, "cents");
  if (!allAre(round, "merged")) return;
  if (!sorties.some(({ project }) => project === "web")) {
    return tools.call("invite_project", { project: "web", request: "Orders now have a total, in cents. Please show it on the receipt." });
  }
  if (!ruled) return;
  if (!channel.some(({ text }) => text === TASKS.total!.brief(ruled))) {
    for (const name of API_PODS) await tools.call("message_agent", { name, text: TASKS[name]!.brief(ruled) });
    return;
  }
  return tools.call("open_pull_request", {
    title: TASKS.total!.subject,
    body: `The total is ${FORMATS[ruled].words}, as the Council ruled.`,
  });
}

async function leadWeb(scene: Scene): Promise<unknown> {
  const { tools, round, ruled } = scene;
  if (!ruled) {
    await tools.call("wait_for", { project: "api", until: "delivered" });
    await tools.call("post", { text: "I disagree with api about cents, and am opening an arbitration." });
    return tools.call("open_arbitration", { with: ["api"], question: "How is a total written?", position: STATEMENTS.web[0]! });
  }
  const apiHasDelivered = scene.sorties.some(({ project, rounds }) => project === "api" && rounds[0]!.pullRequest);
  if (round.pods.length === 0 && apiHasDelivered) return spawn(scene, ["receipt"], ruled);
  if (allAre(round, "merged"))
    return tools.call("open_pull_request", { title: TASKS.receipt!.subject, body: "Uses the new total from api." });
}

/** Gives the first statement that it has not made yet. */
async function argue(tools: FleetTools, project: "api" | "web", arbitration: string): Promise<void> {
  const said = await tools.channel(arbitration);
  const text = STATEMENTS[project].find((statement) => !said.some((entry) => entry.text.includes(statement)));
  if (text) await tools.call("state_position", { arbitration, stance: "hold", text }, ["awaiting-ruling", "arbitration-ended"]);
}

export async function playCaptain(tools: FleetTools, name: string): Promise<void> {
  const project = name === "api" ? "api" : "web";
  const sorties = await tools.sorties();
  const channel = await tools.channel();
  const { rounds, arbitrations } = sorties.find((sortie) => sortie.project === project)!;
  const round = rounds[0]!;
  const ruled = formatRuled(channel);
  if (round.state === "planning") await tools.call("propose_plan", { plan: PLANS[project] });
  else if (round.state !== "working") return;
  else if (arbitrations[0] && !ruled) await argue(tools, project, arbitrations[0]);
  else if (allAre(round, "reported")) await tools.call("merge_agent", { names: round.pods.map((pod) => pod.name) });
  else await (project === "api" ? leadApi : leadWeb)({ tools, sorties, round, channel, ruled });
}

export async function playTriage(tools: FleetTools, mission: string): Promise<void> {
  await tools.call("answer_invitation", { mission, answer: "accept", reason: "The receipt is ours." });
}
