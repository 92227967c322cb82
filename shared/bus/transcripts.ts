import { STREAMS, subjects } from "../protocol/subjects.ts";
import { TranscriptLine } from "../protocol/turn.ts";
import type { Secrets } from "../runtime/secrets.ts";
import type { Stop, Streams } from "./streams.ts";

/** Everything that each agent was told and did. */
export class Transcripts {
  constructor(
    private readonly streams: Streams,
    private readonly secrets: Secrets,
  ) {}

  async append(mission: string, agent: string, line: TranscriptLine): Promise<void> {
    await this.streams.add(subjects.transcript(mission, agent), { ...line, text: this.secrets.redact(line.text) });
  }

  async *read(mission: string, agent: string, after = 0): AsyncGenerator<TranscriptLine & { seq: number }> {
    for await (const message of this.streams.read(STREAMS.transcripts, subjects.transcript(mission, agent), after)) {
      const line = this.streams.decode(message, TranscriptLine);
      if (line) yield { ...line, seq: message.seq };
    }
  }

  watch(mission: string, agent: string, onNews: () => void): Stop {
    return this.streams.watch(subjects.transcript(mission, agent), onNews);
  }
}
