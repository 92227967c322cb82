import { CheckCheck } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, Redirect } from "wouter";
import { useFeed } from "../data/feed.ts";
import { When } from "../parts/format.tsx";
import { Empty } from "../parts/notices.tsx";
import { KINDS } from "./kinds.ts";
import { RequestPane } from "./request-pane.tsx";

const PORTION = 100;

/** The request in view is named in the address, so that another never slides under a click that was meant for it. */
export function InboxPage({ id }: { id?: string }): ReactNode {
  const { inbox, missions } = useFeed();
  const [shown, setShown] = useState(PORTION);
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => void list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" }), [id]);
  if (id === undefined && inbox[0]) return <Redirect to={`/requests/${inbox[0].id}`} replace />;
  if (id === undefined) {
    return (
      <div className="page">
        <h1>Inbox</h1>
        <Empty Icon={CheckCheck} title="Nothing waits on you">
          Plans, merges and questions appear here as they come. <Link href="/missions">See the missions</Link>, or press <kbd>n</kbd> to
          start one.
        </Empty>
      </div>
    );
  }
  return (
    <div className="inbox">
      <section className="waiting" aria-labelledby="inbox">
        <h1 id="inbox">
          Inbox <span className="muted">{inbox.length} waiting</span>
        </h1>
        <ul ref={list}>
          {inbox.slice(0, shown).map((item) => {
            const { name, Icon } = KINDS[item.kind];
            const mission = missions.get(item.mission)?.title;
            return (
              <li key={item.id}>
                <Link href={`/requests/${item.id}`} aria-current={item.id === id ? "true" : undefined} data-row>
                  <span className="kind" data-kind={item.kind}>
                    <Icon />
                  </span>
                  <span className="about">
                    {name} · {(item.parties ?? [item.project]).join(", ")}
                    <When at={item.openedAt} />
                  </span>
                  <strong>{item.title}</strong>
                  {mission !== item.title && <span className="muted">{mission}</span>}
                </Link>
              </li>
            );
          })}
          {inbox.length > shown && (
            <li>
              <button onClick={() => setShown(shown + PORTION)}>Show more</button>
            </li>
          )}
        </ul>
      </section>
      <RequestPane key={id} id={id} />
    </div>
  );
}
