// `npm run bench [-- GROUP…]`. Every row goes through a real fleet with the sandbox on, beside its baseline.
import { crowd } from "./crowd.ts";
import { history, idle, soak } from "./endurance.ts";
import { printHeader } from "./measure.ts";
import { slack, throughput, wake } from "./messages.ts";
import { Stage } from "./stage.ts";
import { flow, merging, spawning } from "./work.ts";

const GROUPS = { wake, slack, throughput, crowd, spawning, merging, flow, idle, history, soak };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
const unknown = names.find((name) => !Object.hasOwn(GROUPS, name));
if (unknown) throw new Error(`There is no group "${unknown}". Choose from: ${Object.keys(GROUPS).join(", ")}.`);

const stage = new Stage();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void stage.clear().finally(() => process.exit(1)));
printHeader();
for (const name of names) await GROUPS[name](stage).finally(() => stage.clear());
