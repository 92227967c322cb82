import { ArrowDown } from "lucide-react";
import { type KeyboardEvent, type MouseEvent, type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";

const NEAR_PX = 40;

/** A long list that stays at its end as it grows, until the reader scrolls away. Only the part in view is drawn. */
export function Tail<T>({ label, items, children }: { label: string; items: T[]; children(item: T): ReactElement }): ReactNode {
  const list = useRef<VirtualizerHandle>(null);
  const viewport = useRef<HTMLDivElement>(null);
  const touched = useRef(false);
  const [following, setFollowing] = useState(true);

  useEffect(() => {
    if (!following || items.length === 0) return;
    touched.current = false;
    list.current?.scrollToIndex(items.length - 1, { align: "end" });
  }, [items, following]);

  // The list also scrolls by itself, as rows are measured, and that must not count as the reader leaving the end.
  const touch = (): void => void (touched.current = true);
  const onScroll = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = viewport.current!;
    if (touched.current) setFollowing(scrollHeight - scrollTop - clientHeight < NEAR_PX);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Home" && event.key !== "End") return touch();
    // The browser's own glide stops short, as the rows on the way change height when they are drawn.
    event.preventDefault();
    touched.current = false;
    setFollowing(event.key === "End");
    if (event.key === "Home") list.current?.scrollToIndex(0);
  };
  // Someone who unfolds a row wants to read it.
  const onClick = ({ target }: MouseEvent): void => void ((target as Element).closest("button, summary") && setFollowing(false));

  return (
    <div className="tail">
      <div
        ref={viewport}
        className="viewport"
        role="region"
        aria-label={label}
        tabIndex={0}
        onWheel={touch}
        onPointerDown={touch}
        onTouchMove={touch}
        onKeyDown={onKeyDown}
        onScroll={onScroll}
        onClick={onClick}
      >
        <Virtualizer ref={list} data={items}>
          {children}
        </Virtualizer>
      </div>
      {!following && (
        <button className="latest" onClick={() => setFollowing(true)}>
          <ArrowDown />
          Latest
        </button>
      )}
    </div>
  );
}
