import { AgentHost } from "../../shared/agent/host.ts";
import { runService } from "../../shared/runtime/service.ts";
import { Readings } from "./agents/readings.ts";
import { serveOperator } from "./operator.ts";

await runService("operator", process.env, async (runtime) =>
  serveOperator(runtime, await AgentHost.start(runtime, process.env), new Readings(runtime, process.env)),
);
