// The demo's agent. It speaks ACP and calls Fleet's tools like any other, but follows a script and calls no model.
import { randomUUID } from "node:crypto";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { z } from "zod";
import { Git } from "../../../../shared/git/run.ts";
import { transcriptOf } from "../../../../shared/protocol/turn.ts";
import { playCaptain, playTriage } from "./captain.ts";
import { playPod } from "./pod.ts";
import { FleetTools } from "./tools.ts";

const Identity = z.object({ role: z.string(), name: z.string(), mission: z.string(), project: z.string(), transcript: z.string() });

const sessions = new Map<string, { cwd: string; tools: FleetTools }>();

acp
  .agent({ name: "scripted" })
  .onRequest(acp.methods.agent.initialize, () => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentInfo: { name: "scripted", title: "Scripted demo agent (no model)", version: "1" },
    agentCapabilities: { mcpCapabilities: { http: true } },
  }))
  .onRequest(acp.methods.agent.session.new, async ({ params }) => {
    const sessionId = randomUUID();
    sessions.set(sessionId, { cwd: params.cwd, tools: await FleetTools.connect(params.mcpServers) });
    return { sessionId };
  })
  .onRequest(acp.methods.agent.session.prompt, async ({ params }) => {
    const { cwd, tools } = sessions.get(params.sessionId)!;
    const { role, name, mission, project, transcript } = Identity.parse(params._meta?.fleet);
    if (role === "pod") await playPod(tools, name, new Git(cwd, process.env));
    else if (transcript === transcriptOf.triage(project)) await playTriage(tools, mission);
    else await playCaptain(tools, project);
    return { stopReason: "end_turn" };
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));
