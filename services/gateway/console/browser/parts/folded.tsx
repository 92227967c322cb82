import { type ReactNode, useState } from "react";
import { counted } from "./format.tsx";

const LINE_LENGTH = 120;

/** Shows the start of a long text, and the rest on request. */
export function Folded({ text, lines, children }: { text: string; lines: number; children(text: string): ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  const all = text.trimEnd().split("\n");
  const start = all
    .slice(0, lines)
    .join("\n")
    .slice(0, lines * LINE_LENGTH);
  if (all.length <= lines + 2 && text.length <= (lines + 2) * LINE_LENGTH) return children(text);
  return (
    <>
      {children(open ? text : `${start} …`)}
      <button className="more" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Show less" : all.length > lines ? `Show all ${counted(all.length, "line")}` : "Show all"}
      </button>
    </>
  );
}
