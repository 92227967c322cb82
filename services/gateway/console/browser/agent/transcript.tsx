import { Brain, CornerDownRight, Flag, type LucideIcon, MessageSquare, ScrollText, SquareTerminal, Mail } from "lucide-react";
import { memo, type ReactNode, useDeferredValue, useMemo, useState } from "react";
import type { TranscriptLine } from "../../../../../shared/protocol/turn.ts";
import { path } from "../data/http.ts";
import { useTail } from "../data/queries.ts";
import { Folded } from "../parts/folded.tsx";
import { counted, revealed, When } from "../parts/format.tsx";
import { Empty, Pending, Problem } from "../parts/notices.tsx";
import { Prose } from "../parts/prose.tsx";
import { matcher, Search } from "../parts/search.tsx";
import { Tail } from "../parts/tail.tsx";
import { readToolCall } from "./tool-call.ts";

type Line = TranscriptLine & { seq: number };

const KINDS: Record<Line["kind"], { name: string; Icon: LucideIcon }> = {
  prompt: { name: "Prompt", Icon: Mail },
  message: { name: "Message", Icon: MessageSquare },
  thought: { name: "Thought", Icon: Brain },
  tool: { name: "Tool call", Icon: SquareTerminal },
  result: { name: "Result", Icon: CornerDownRight },
  end: { name: "End of turn", Icon: Flag },
};

const verbatim = (text: string): ReactNode => <pre>{revealed(text)}</pre>;
const prose = (text: string): ReactNode => <Prose text={text} />;

function Body({ line: { kind, text } }: { line: Line }): ReactNode {
  if (kind === "end") return <p>{text}</p>;
  if (kind === "message" || kind === "thought") return <Folded text={text} lines={kind === "message" ? 40 : 6} children={prose} />;
  if (kind !== "tool") return <Folded text={text} lines={6} children={verbatim} />;
  const { title, input } = readToolCall(text);
  return (
    <>
      <Folded text={title} lines={4} children={(part) => <pre className="call">{revealed(part)}</pre>} />
      {input && <Folded text={input} lines={4} children={verbatim} />}
    </>
  );
}

const Step = memo(function Step({ line }: { line: Line }): ReactNode {
  const { name, Icon } = KINDS[line.kind];
  return (
    <article className="step" data-kind={line.kind} data-failed={(line.kind === "result" && line.text.startsWith("Failed.")) || undefined}>
      <Icon role="img" aria-label={name} />
      <div>
        <Body line={line} />
      </div>
      {line.kind !== "result" && <When at={line.at} clock />}
    </article>
  );
});

export function Transcript({ mission, agent, tabs }: { mission: string; agent: string; tabs: ReactNode }): ReactNode {
  const query = useTail<Line>(path`/api/missions/${mission}/transcript?agent=${agent}&`, `transcript.${mission}.${agent}`);
  const [search, setSearch] = useState("");
  const sought = useDeferredValue(search.trim());
  const all = query.data;
  const lines = useMemo(() => {
    const matches = matcher(sought);
    return sought ? all?.filter(({ text }) => matches(text)) : all;
  }, [all, sought]);
  return (
    <>
      <div className="toolbar">
        {tabs}
        {all && (
          <span className="muted tally">{(sought ? `${lines!.length.toLocaleString("en")} of ` : "") + counted(all.length, "step")}</span>
        )}
        <Search label="Search the transcript" value={search} onChange={setSearch} />
      </div>
      {all && <Problem error={query.error} />}
      <div className="card flush rows">
        {!lines ? (
          <Pending query={query} />
        ) : lines.length === 0 ? (
          <Empty Icon={ScrollText} title={sought ? "No step fits" : "Nothing here yet"} />
        ) : (
          <Tail key={sought} label="Transcript" items={lines}>
            {(line) => <Step key={line.seq} line={line} />}
          </Tail>
        )}
      </div>
    </>
  );
}
