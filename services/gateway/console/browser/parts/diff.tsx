import { ChevronRight, FileDiff } from "lucide-react";
import parseDiff from "parse-diff";
import { memo, type ReactNode, useMemo, useState } from "react";
import { path } from "../data/http.ts";
import { useLive } from "../data/queries.ts";
import { counted, revealed } from "./format.tsx";
import { Empty, Pending, Problem } from "./notices.tsx";

/** Lines that are drawn without being asked for, in the whole patch and then at each request. */
const PORTION = 1500;
const SIGNS = { add: "+", del: "−", normal: " " };

const nameOf = ({ from, to, deleted, new: added }: parseDiff.File): string =>
  (deleted ? from : added || from === to ? to : `${from} → ${to}`) ?? "";
const lengthOf = ({ chunks }: parseDiff.File): number => chunks.reduce((sum, { changes }) => sum + changes.length + 1, 0);

const Counts = ({ additions, deletions }: { additions: number; deletions: number }): ReactNode => (
  <span className="counts">
    <ins>+{additions}</ins> <del>−{deletions}</del>
  </span>
);

function Line({ line }: { line: string | parseDiff.Change }): ReactNode {
  if (typeof line === "string" || line.content.startsWith("\\")) {
    return <div className="hunk">{revealed(typeof line === "string" ? line : line.content)}</div>;
  }
  const [before, after] = line.type === "normal" ? [line.ln1, line.ln2] : line.type === "add" ? [null, line.ln] : [line.ln, null];
  return (
    <div className="line" data-change={line.type}>
      <span>{before}</span>
      <span>{after}</span>
      <span>{SIGNS[line.type]}</span>
      <code>{revealed(line.content.slice(1))}</code>
    </div>
  );
}

const File = memo(function File({ file, startsOpen }: { file: parseDiff.File; startsOpen: boolean }): ReactNode {
  const [open, setOpen] = useState(startsOpen);
  const [shown, setShown] = useState(PORTION);
  const lines = open ? file.chunks.flatMap(({ content, changes }) => [content, ...changes]) : [];
  const note = file.new ? "new" : file.deleted ? "deleted" : file.oldMode !== file.newMode && `mode ${file.newMode}`;
  return (
    <details className="file" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight />
        <code>{revealed(nameOf(file))}</code>
        {note && <span className="tag">{note}</span>}
        <Counts {...file} />
      </summary>
      {file.chunks.length === 0 && <div className="hunk">No lines to show: the file is binary, empty or unchanged inside.</div>}
      {lines.slice(0, shown).map((line, index) => (
        <Line key={index} line={line} />
      ))}
      {lines.length > shown && (
        <button className="more" onClick={() => setShown(shown + PORTION)}>
          Show more of the remaining {counted(lines.length - shown, "line")}
        </button>
      )}
    </details>
  );
});

interface Props {
  mission: string;
  project: string;
  round: number;
  /** With a Pod's id, that Pod's own commits. */
  pod?: string;
}

export function Diff({ mission, project, round, pod }: Props): ReactNode {
  const route = path`/api/missions/${mission}/diff?project=${project}&round=${round}` + (pod ? path`&pod=${pod}` : "");
  const query = useLive<[{ patch: string; truncated: boolean }]>(route, [`view.sortie.${mission}`, `transcript.${mission}.${pod}`]);
  const { patch, truncated } = query.data?.[0] ?? {};
  const files = useMemo(() => parseDiff(patch), [patch]);
  if (!query.data) return <Pending query={query} />;
  if (files.length === 0) return <Empty Icon={FileDiff} title="Nothing committed yet" />;

  const total = (side: "additions" | "deletions"): number => files.reduce((sum, file) => sum + file[side], 0);
  let drawn = 0;
  return (
    <section className="diff" aria-label="Changes">
      <p className="summary">
        {counted(files.length, "file")} changed <Counts additions={total("additions")} deletions={total("deletions")} />
      </p>
      <Problem error={query.error} />
      {truncated && <Problem error={{ message: "This patch is too large to show in full. Read the rest in the repository." }} />}
      {files.map((file) => {
        const startsOpen = drawn < PORTION;
        drawn += lengthOf(file);
        return <File key={`${nameOf(file)} ${file.new}`} file={file} startsOpen={startsOpen} />;
      })}
    </section>
  );
}
