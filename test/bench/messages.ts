import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { BOT, LEAD, startSlack } from "../harness/slack.ts";
import { toFirstTurn } from "../harness/steps.ts";
import { interleave, now, printRow, timed } from "./measure.ts";
import { DIST } from "./stage.ts";

/** Posts to a mission's idle Captain, and gives the time until it has its prompt. */
async function wakeCaptain(fleet, client, mission, project) {
  const start = now();
  client.publish(`fleet.mission.${mission}.guest.bench`, JSON.stringify({ text: "hello", to: project }));
  const turn = await fleet.captain(mission, project).turn();
  await turn.end();
  return turn.receivedAt - start;
}

async function idleCaptain(fleet, project) {
  const turn = await toFirstTurn(fleet, project);
  await turn.end();
  return turn.mission;
}

export async function wake(stage) {
  const fleet = await stage.fleet();
  fleet.addProject("api");
  const [mission, guest, hop] = [await idleCaptain(fleet, "api"), await stage.guest(fleet), await stage.hop(fleet.root)];
  printRow(
    "a post, to the idle agent's prompt",
    await interleave({ runs: 200, warmUp: 20 }, () => wakeCaptain(fleet, guest, mission, "api"), hop),
    8,
  );

  const run = (...args) =>
    timed(() => spawnSync(process.execPath, args, { env: fleet.env }).status === 0 || Promise.reject(new Error(`${args} failed`)));
  printRow(
    "`fleet status`",
    await interleave(
      { runs: 100 },
      () => run(join(DIST, "fleet.cjs"), "status", mission),
      () => run("-e", "0"),
    ),
    1.6,
  );
}

export async function slack(stage) {
  const [workspace, bare] = [await startSlack(), await startSlack()];
  stage.defer(() => Promise.all([workspace.close(), bare.close()]));
  const fleet = await stage.fleet({ env: workspace.env, config: { council: [LEAD], slack: { apiUrl: workspace.apiUrl } } });
  fleet.addProject("api");
  await stage.peer("bare-bolt.mjs", bare.apiUrl, bare.env.SLACK_BOT_TOKEN, bare.env.SLACK_APP_TOKEN);
  await Promise.all([workspace.connected(), bare.connected()]);
  const hop = await stage.hop(fleet.root);
  const { channel, thread } = await workspace.mention({ text: "in api: add a health endpoint" });
  const captain = fleet.agents({ role: "captain" });
  let turn = await captain.turn();

  const click = async (run) => {
    await turn.must("propose_plan", { plan: `Plan number ${run}.` });
    await turn.end();
    const card = await workspace.posted({ channel, thread }, `Plan number ${run}.`);
    await delay(50);
    const start = now();
    await workspace.click({ on: card, button: "Approve" });
    turn = await captain.turn();
    return turn.receivedAt - start;
  };
  printRow("a Slack click, to the Captain's prompt", await interleave({ runs: 50, warmUp: 10, restMs: 50 }, click, hop), 25);
  await turn.end();

  const acknowledge = (to) => {
    const message = to.store({
      channel: to.general,
      thread_ts: to === workspace ? thread : undefined,
      user: LEAD,
      text: `<@${BOT}> and the docs`,
    });
    return timed(() => to.delivery.event(to.envelope({ ...message, type: "app_mention" })));
  };
  const prompted = [];
  const mention = async () => {
    const start = now();
    const sample = await acknowledge(workspace);
    turn = await captain.turn();
    prompted.push(turn.receivedAt - start);
    await turn.end();
    return sample;
  };
  printRow(
    "a Slack mention, stored and acknowledged",
    await interleave({ runs: 60, warmUp: 10, restMs: 50 }, mention, () => acknowledge(bare)),
    3,
  );
  printRow("a Slack mention in a thread, to the Captain's prompt", { fleet: prompted.slice(10) });
}

export async function throughput(stage) {
  const fleet = await stage.fleet();
  fleet.addProject("api");
  const servers = await stage.bareNats(fleet.root);
  const writers = [];
  for (let n = 0; n < 8; n++) {
    const subject = `fleet.mission.${await idleCaptain(fleet, "api")}.pod.writer`;
    writers.push({ fleet: [await stage.service(fleet, "captain"), subject], baseline: [await stage.connect({ servers }), `bare.${n}`] });
  }
  const write = async ([client, subject]) => {
    const stream = client.jetstream();
    for (let batch = 0; batch < 20; batch++)
      await Promise.all(Array.from({ length: 100 }, () => stream.publish(subject, '{"text":"Another file is done."}')));
  };
  const all = (side) => () => timed(() => Promise.all(writers.map((writer) => write(writer[side]))));
  printRow(
    "eight writers publish 16,000 entries",
    await interleave({ runs: 5, warmUp: 1, restMs: 2000 }, all("fleet"), all("baseline")),
    2,
  );
}
