import { existsSync, readdirSync, readFileSync } from "node:fs";

const proc = (pid, file) => (existsSync(`/proc/${pid}/${file}`) ? readFileSync(`/proc/${pid}/${file}`, "utf8") : "");
const statOf = (pid) => proc(pid, "stat").split(") ").at(-1).split(" ");

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

/** The CPU time that a process has used, in the kernel's ticks of 10 ms. */
const cpuMsOf = (pid) => (Number(statOf(pid)[11]) + Number(statOf(pid)[12])) * 10;

/** The proportional set size, which counts shared pages once. */
const mebibytesOf = (pid) => Number(/^Pss:\s+(\d+)/m.exec(proc(pid, "smaps_rollup"))?.[1] ?? 0) / 1024;

/** What the supervisor and everything under it hold. */
export async function footprint(fleet) {
  const services = await fleet.pids();
  const everyone = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const parents = new Map(everyone.map((pid) => [pid, statOf(pid)[1]]));
  const pids = [statOf(services.captain)[1]];
  for (const pid of pids) pids.push(...everyone.filter((each) => parents.get(each) === pid));
  const agents = pids.filter((pid) => proc(pid, "cmdline").includes("-agent.mjs"));
  return {
    processes: pids.length,
    agents: agents.length,
    mebibytes: Math.round(sum(pids.map(mebibytesOf))),
    natsMebibytes: Math.round(mebibytesOf(services.nats)),
    files: sum(pids.map((pid) => readdirSync(`/proc/${pid}/fd`).length)),
    cpuMs: sum(pids.map(cpuMsOf)),
    cpuMsBy: {
      ...Object.fromEntries(Object.entries(services).map(([name, pid]) => [name, cpuMsOf(pid)])),
      agents: sum(agents.map(cpuMsOf)),
    },
  };
}
