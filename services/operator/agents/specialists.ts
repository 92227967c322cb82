import type { Prompt } from "../../../shared/agent/conversation.ts";
import { readSorties } from "../../../shared/bus/missions.ts";
import { addressOf, type Entry, type Post } from "../../../shared/protocol/entry.ts";
import { LIMITS } from "../../../shared/protocol/limits.ts";
import { type Author, FLEET } from "../../../shared/protocol/names.ts";
import { excerpt } from "../../../shared/protocol/quoting.ts";
import { isRefusal, refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { transcriptOf, type TurnOutcome } from "../../../shared/protocol/turn.ts";
import { instructionsFor } from "../../../shared/runtime/instructions.ts";
import type { Runtime } from "../../../shared/runtime/service.ts";
import type { Missions } from "../missions.ts";
import { consultationPrompt } from "../rules/prompts.ts";
import { answerId, isAnswered } from "../rules/rest.ts";
import type { Desk, Readings } from "./readings.ts";
import type { Job, Turns } from "./turns.ts";

/** Runs a specialist for each entry addressed to one, and posts its closing words as the answer. */
export class Specialists {
  constructor(
    private readonly runtime: Runtime,
    private readonly missions: Missions,
    private readonly turns: Turns,
    private readonly readings: Readings,
  ) {}

  async consult(name: string, question: Entry): Promise<void> {
    const author: Author = { role: "specialist", name };
    const reply = async (by: Author, post: Post): Promise<void> => {
      const to = addressOf({ ...question.author, project: question.project });
      const answer = { id: answerId(question), kind: "answer", to, replyTo: question.seq, project: question.project } as const;
      await this.runtime.bus.channels.post(question.channel, by, { ...answer, ...post });
    };
    const fail = (problem: string): Promise<void> =>
      reply(FLEET, { text: `The specialist ${name} could not answer. ${problem} Ask it again, or go on without it.` });
    const prepare = async (): Promise<Job | undefined> => {
      const entries = await this.runtime.bus.channels.list(question.channel);
      if (isAnswered(question, entries)) return undefined;
      const job = await this.job(author, question, entries);
      if (!isRefusal(job)) return job;
      await fail(job.message);
    };
    const conclude = (outcome: TurnOutcome | undefined): Promise<void> => {
      if (!outcome)
        return reply(FLEET, { kind: "progress", to: undefined, text: `The specialist ${name} was stopped before it answered.` });
      const problem = outcome.failure?.message ?? (outcome.text.trim() ? undefined : "It ended its turn without a word.");
      return problem === undefined ? reply(author, { text: excerpt(outcome.text, LIMITS.message) }) : fail(problem);
    };
    await this.turns.run(question.channel.id, addressOf(author), prepare, conclude);
  }

  private async job(author: Author, question: Entry, entries: Entry[]): Promise<Job | Refusal> {
    const mission = question.channel.id;
    const specialist = this.runtime.config().specialists[author.name];
    if (!specialist) return refuse("unknown-addressee", "It is no longer in fleet.yaml.");
    const { instructions, agent } = specialist;
    const key = `specialist-${author.name}-${mission}`;
    const desk = await this.desk(key, question);
    if (isRefusal(desk)) return desk;
    const { reading, workplace, clear } = desk;
    const earlier = entries.filter(({ seq }) => seq < question.seq);
    const own = `## You are the ${author.name} specialist\n\n${instructions}`;
    return {
      clear,
      spec: {
        ...{ key, author, mission, agent, workplace, project: reading?.project },
        transcript: transcriptOf.specialist(author.name),
        tools: {},
        call: async () => refuse("unknown-tool", "A specialist has no tools. Your closing words are your answer."),
      },
      prompt: {
        text: consultationPrompt([instructionsFor(this.runtime, "specialist"), own], reading, earlier, question),
        images: await this.images(question),
      },
    };
  }

  /** The asker's project, or else the one in which the mission last moved. */
  private async desk(key: string, { channel, author, project: named }: Entry): Promise<Desk | Refusal> {
    const { bus } = this.runtime;
    const mission = await this.missions.get(channel.id);
    const sorties = mission ? (await readSorties(bus, mission)).sort((a, b) => b.changedAt - a.changedAt) : [];
    const project = named ?? (author.role === "captain" ? author.name : (sorties[0]?.project ?? mission?.projects[0]));
    if (project === undefined) return { reading: undefined };
    const sortie = sorties.find((each) => each.project === project);
    return this.readings.open(key, project, sortie);
  }

  private async images({ attachments = [] }: Entry): Promise<Prompt["images"]> {
    const files = await Promise.all(
      attachments.map(async ({ mimeType, file }) => ({ mimeType, data: await this.runtime.bus.files.get(file) })),
    );
    return files.flatMap(({ mimeType, data }) => (data ? [{ mimeType, data }] : []));
  }
}
