import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import PQueue from "p-queue";
import { STREAMS } from "../../shared/protocol/subjects.ts";
import { toFirstTurn } from "../harness/steps.ts";
import { waitFor } from "../harness/wait.ts";
import { footprint, sum } from "./footprint.ts";
import { interleave, now, printFact, printRow, timed } from "./measure.ts";

/** Captains step down after a minute, and Node then gives back the memory that it no longer uses. */
const REST_MS = 150_000;

const each = (count, concurrency, job) => new PQueue({ concurrency }).addAll(Array.from({ length: count }, (_, n) => () => job(n)));

async function answerQuestion(fleet, project) {
  const turn = await toFirstTurn(fleet, project, "Where is the health endpoint?");
  await turn.must("finish", { answer: "There is none." });
  await turn.end();
  fleet.puppets.all.length = 0;
  return turn.mission;
}

function addProjects(fleet, count, keys) {
  const names = Array.from({ length: count }, (_, n) => `api${n}`);
  for (const name of names) fleet.addProject(name, keys);
  return names;
}

export async function idle(stage) {
  const fleet = await stage.fleet();
  const projects = addProjects(fleet, 30);
  await each(30, 2, (n) => answerQuestion(fleet, projects[n]));
  await delay(REST_MS);
  const [before, start] = [await footprint(fleet), now()];
  await delay(60_000);
  const after = await footprint(fleet);
  const share = ((after.cpuMs - before.cpuMs) / (now() - start)) * 100;
  const held = (await fleet.api.get("/console/fleet")).captains.filter(({ lease }) => lease).length;
  printFact(
    "30 idle projects",
    `${fleet.puppets.all.length} turns, ${held} Captains, ${after.agents} agent processes, ${share.toFixed(2)}% of a core, ${after.mebibytes} MiB`,
  );
}

export async function history(stage) {
  const [old, fresh] = [await stage.fleet(), await stage.fleet()];
  const projects = addProjects(old, 100);
  addProjects(fresh, 21);
  await each(21, 2, (n) => answerQuestion(fresh, projects[n]));
  const stream = (await stage.service(old, "captain")).jetstream();
  await each(2000, 3, async (n) => {
    const subject = `fleet.mission.${await answerQuestion(old, projects[n % 100])}.pod.writer`;
    await Promise.all(Array.from({ length: 46 }, () => stream.publish(subject, '{"text":"Another file is done."}')));
  });
  printFact("NATS, having stored a year of history", `${(await footprint(old)).natsMebibytes} MiB`);
  // A restart lets every Captain go, and leaves the two fleets equally warm.
  for (const fleet of [old, fresh]) await fleet.down().then(() => fleet.up());
  await delay(5000);

  const turns = new Map();
  const compare = async (path, runs, measure, { target } = { target: 1.5 }) =>
    printRow(
      `${path}, with a year of history`,
      await interleave(
        { runs, warmUp: 1, restMs: 100 },
        (run) => measure(old, run),
        (run) => measure(fresh, run),
      ),
      target,
    );
  await compare("a Captain's start", 20, async (fleet, run) => {
    const start = now();
    turns.set(fleet, await toFirstTurn(fleet, projects[run]));
    const sample = turns.get(fleet).receivedAt - start;
    if (run < 20) await turns.get(fleet).end();
    return sample;
  });
  await compare("a mission's status", 50, (fleet) => timed(() => fleet.status(turns.get(fleet).mission)));
  await compare("the `post` tool", 50, (fleet) => timed(() => turns.get(fleet).must("post", { text: "Still reading." })));
  await compare("the `read_channel` tool", 50, (fleet) => timed(() => turns.get(fleet).must("read_channel")));
  await compare("`fleet status` of the whole fleet", 10, (fleet) => timed(() => fleet.json("status")));
  await compare("`fleet log`", 10, (fleet) => timed(() => fleet.json("log", turns.get(fleet).mission)), {});
  await compare("`fleet stop`", 10, (fleet) => timed(() => fleet.json("stop", turns.get(fleet).mission)), {});
  const listMissions = async (fleet) => {
    for await (const update of fleet.api.lines("/console/feed")) return update;
  };
  await compare("the console's list of all missions", 10, (fleet) => timed(() => listMissions(fleet)), {});
}

export async function soak(stage) {
  const fleet = await stage.fleet();
  const projects = addProjects(fleet, 4, { planGate: false });
  const manager = await (await stage.service(fleet, "captain")).jetstreamManager();
  const mission = async (n) => {
    const turn = await toFirstTurn(fleet, projects[n % 4]);
    await turn.must("spawn_agent", { name: "worker", brief: "Write it." });
    const pod = await fleet.pod(turn.mission, turn.project, "worker").turn();
    await pod.commit({ [`${turn.mission}.txt`]: "done\n" });
    await pod.must("report", { summary: "Done." });
    await pod.end();
    await turn.must("merge_agent", { names: ["worker"] });
    await turn.must("open_pull_request", { title: "Add it", body: "Adds it." });
    await fleet.approve(await fleet.request(turn.mission, "merge"));
    await fleet.untilRound(turn.mission, turn.project, "merged");
    await fleet.api.send("POST", `/missions/${turn.mission}/archive`);
    fleet.puppets.all.length = 0;
  };
  const level = async (path) => {
    await waitFor("the agents to end", async () => (await footprint(fleet)).agents === 0);
    await delay(REST_MS);
    const { processes, mebibytes, natsMebibytes, files } = await footprint(fleet);
    const consumers = sum(
      await Promise.all(Object.values(STREAMS).map(async (name) => (await manager.streams.info(name)).state.consumer_count)),
    );
    const worktrees = sum(projects.map((project) => readdirSync(join(fleet.home, "projects", project, "checkout/.git/worktrees")).length));
    const memory = `${mebibytes} MiB (NATS ${natsMebibytes})`;
    printFact(path, `${processes} processes, ${memory}, ${files} open files, ${consumers} consumers, ${worktrees} worktrees`);
  };
  await each(20, 3, mission);
  await level("after 20 landed missions");
  for (const total of [520, 1020]) {
    await each(500, 3, mission);
    await level(`after ${total}`);
  }
}
