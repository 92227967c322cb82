import type { Conversation, ConversationSpec } from "../../shared/agent/conversation.ts";
import type { Entry } from "../../shared/protocol/entry.ts";
import { isPerson } from "../../shared/protocol/names.ts";
import { isRefusal } from "../../shared/protocol/refusal.ts";
import { missionId } from "../../shared/runtime/ids.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Readings } from "./agents/readings.ts";
import { Router } from "./agents/router.ts";
import { Specialists } from "./agents/specialists.ts";
import { Turns } from "./agents/turns.ts";
import { Asks } from "./asks.ts";
import { Commands } from "./commands.ts";
import { Controls } from "./controls.ts";
import { Backlog } from "./guests/backlog.ts";
import { Door } from "./guests/door.ts";
import { serveHistory } from "./guests/history.ts";
import { Missions } from "./missions.ts";
import { post } from "./posts.ts";
import { parseCommand } from "./rules/command.ts";
import { open } from "./rules/decide.ts";
import { SPECIALIST } from "./rules/rest.ts";
import { Threads } from "./threads.ts";

export async function serveOperator(
  runtime: Runtime,
  host: { open(spec: ConversationSpec): Conversation },
  readings: Readings,
): Promise<void> {
  const { bus } = runtime;
  const missions = new Missions(bus);
  const threads = new Threads(bus);
  const turns = new Turns(runtime, host);
  const controls = new Controls(runtime, missions, (mission) => turns.interrupt(mission));
  const commands = new Commands(runtime, missions, controls);
  const asks = new Asks(runtime, missions, threads, commands);
  const router = new Router(runtime, missions, turns);
  const specialists = new Specialists(runtime, missions, turns, readings);
  const door = new Door(runtime, missions);

  await bus.calls.serve("operator", runtime.instance, {
    ask: (input) => asks.take(input),
    command: async ({ person, text, thread }) => {
      const command = parseCommand(runtime.config(), text.trim() || "help");
      const reply = command && (await commands.answer(command, person, thread && (await threads.missionOf(thread))));
      return isRefusal(reply) ? reply : { reply: reply ?? null };
    },
    post: (input) => post(runtime, missions, asks, input),
    stop: (input) => controls.stop(input),
    interrupt: async ({ mission }) => (turns.interrupt(mission), {}),
    archive: (input) => controls.archive(input),
    open: async ({ key, title, askedBy }) => {
      const mission = missionId(key);
      await missions.run(mission, (state) => open(state, mission, title, askedBy));
      return { mission };
    },
    join: async ({ mission, member }) => {
      const state = await missions.join(mission, member);
      return isRefusal(state) ? state : {};
    },
    leave: (input, caller) => controls.leave(input, caller === "captain"),
    rebuild: async ({ key }) => (await missions.load(key), {}),
  });
  serveHistory(bus);

  const questions = new Backlog("questions to specialists");
  const hear = async (entry: Entry): Promise<void> => {
    const to = entry.author.role === "guest" ? await door.admit(entry) : entry.to;
    if (entry.channel.kind !== "mission") return;
    if (entry.kind === "answer") await missions.settle(entry.channel.id);
    if (!to?.startsWith(SPECIALIST)) return;
    if (isPerson(entry.author)) await missions.settle(entry.channel.id);
    const consult = (): Promise<void> => specialists.consult(to.slice(SPECIALIST.length), entry);
    const result = await (entry.author.role === "guest" ? questions.admit(entry.author.name, consult) : consult());
    if (isRefusal(result)) await door.setAside({ ...entry, problem: result.message });
    // A specialist that was stopped gives no answer.
    else if (isPerson(entry.author)) await missions.settle(entry.channel.id);
  };
  await Promise.all([
    missions.start((mission) => router.route(mission)),
    bus.channels.consume("operator", hear, (each) => door.setAside(each)),
  ]);
}
