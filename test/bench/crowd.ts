import { EventEmitter, once } from "node:events";
import { fileURLToPath } from "node:url";
import { footprint } from "./footprint.ts";
import { interleave, printFact, printRow, timed } from "./measure.ts";

const AGENTS = 64;
const PROJECTS = 8;
const TRIVIAL = { command: process.execPath, args: [fileURLToPath(new URL("trivial-agent.mjs", import.meta.url))] };

/** A turn lasts from a person's post to the Captain's answer in the channel. Its overhead is that, less the agent's own time. */
export async function crowd(stage) {
  const fleet = await stage.fleet({ config: { maxAgents: AGENTS, agent: "trivial", agents: { trivial: TRIVIAL } } });
  for (let n = 0; n < PROJECTS; n++) fleet.addProject(`api${n}`);
  const missions = [];
  for (let n = 0; n < AGENTS; n++) {
    missions.push(await fleet.ask(`api${n % PROJECTS}`, "Are you there?"));
    await fleet.entry(missions[n], "Done.");
  }
  const client = await stage.service(fleet, "operator");
  const answers = new EventEmitter().setMaxListeners(0);
  client.subscribe("fleet.mission.*.captain.*", { callback: (_, { subject }) => answers.emit(subject.split(".")[2]) });

  const turns = async (mission, count, ms) => {
    const turn = () => {
      client.publish(`fleet.mission.${mission}.member.bench`, JSON.stringify({ text: `Take ${ms} ms.` }));
      return once(answers, mission);
    };
    const samples = [];
    for (let n = 0; n < count; n++) samples.push((await timed(turn)) - ms);
    return samples;
  };
  const together = (count, ms) => Promise.all(missions.map((mission) => turns(mission, count, ms)));
  for (const [path, ms, count] of [
    ["answer at once", 0, 10],
    ["take a second", 1000, 4],
  ]) {
    const samples = await interleave(
      { runs: 4, warmUp: 1, restMs: 500 },
      () => together(count, ms),
      (run) => turns(missions[run], count, ms),
    );
    printRow(`overhead per turn, ${AGENTS} agents that ${path}`, { fleet: samples.fleet.flat(2), baseline: samples.baseline.flat() }, 20);
  }

  const before = await footprint(fleet);
  const { length } = (await together(20, 0)).flat();
  const shares = Object.entries((await footprint(fleet)).cpuMsBy).map(([name, ms]) => [name, (ms - before.cpuMsBy[name]) / length]);
  printFact("CPU ms per turn", shares.flatMap(([name, ms]) => (ms >= 0.1 ? `${name} ${ms.toFixed(1)}` : [])).join(", "));
}
