import { CircleAlert, ListTodo } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { VList } from "virtua";
import { Link } from "wouter";
import { create } from "zustand";
import type { MissionRow } from "../../shapes.ts";
import { useFeed } from "../data/feed.ts";
import { Choice } from "../parts/choice.tsx";
import { counted, dollars, When } from "../parts/format.tsx";
import { Empty } from "../parts/notices.tsx";
import { matcher, Search } from "../parts/search.tsx";
import { State } from "../parts/state.tsx";

const GROUPS = ["All", "Needs you", "Under way", "Ended"] as const;
type Group = (typeof GROUPS)[number];
const ENDED: MissionRow["state"][] = ["landed", "finished", "archived"];

/** Outside the page, so that it is still set on the way back from a mission. */
const useFilter = create<{ search: string; group: Group }>(() => ({ search: "", group: "All" }));

const Row = ({ row, waiting }: { row: MissionRow; waiting: number }): ReactNode => (
  <Link className="mission-row" href={`/missions/${row.id}`} data-row>
    <State state={row.state} />
    <span className="title">
      <strong>{row.title}</strong>
      {waiting > 0 && <span className="count">{waiting} for you</span>}
      {row.troubled && <CircleAlert className="trouble" role="img" aria-label="Has a problem" />}
      {row.busy > 0 && <span className="muted wide-only">{counted(row.busy, "agent")} at work</span>}
    </span>
    <span className="projects">
      {row.projects.map((project) => (
        <span key={project} className="tag">
          {project}
        </span>
      ))}
    </span>
    <span className="muted wide-only">{row.askedBy}</span>
    <span className="number wide-only">{dollars(row.usd)}</span>
    <span className="number muted">
      <When at={row.changedAt} />
    </span>
  </Link>
);

export function MissionsPage(): ReactNode {
  const { missions, inbox } = useFeed();
  const { search, group } = useFilter();
  const found = useMemo(() => {
    const matches = matcher(search);
    return [...missions.values()]
      .filter(({ id, title, state, askedBy, projects }) => matches([id, title, state, askedBy, ...projects].join(" ")))
      .sort((a, b) => b.changedAt - a.changedAt);
  }, [missions, search]);

  const waiting = new Map<string, number>();
  for (const { mission } of inbox) waiting.set(mission, (waiting.get(mission) ?? 0) + 1);
  const groups: Record<Group, MissionRow[]> = {
    All: found,
    "Needs you": found.filter(({ id, troubled }) => troubled || waiting.has(id)),
    "Under way": found.filter(({ state }) => !ENDED.includes(state)),
    Ended: found.filter(({ state }) => ENDED.includes(state)),
  };

  return (
    <div className="page fill">
      <h1>Missions</h1>
      <div className="toolbar">
        <Choice
          label="Show"
          options={GROUPS}
          value={group}
          onChange={(group) => useFilter.setState({ group })}
          count={(each) => groups[each].length}
        />
        <Search label="Search missions" value={search} onChange={(search) => useFilter.setState({ search })} />
      </div>
      <div className="card flush rows">
        {groups[group].length > 0 ? (
          <VList key={group + search} data={groups[group]} bufferSize={400} role="region" aria-label="Missions">
            {(row) => <Row key={row.id} row={row} waiting={waiting.get(row.id) ?? 0} />}
          </VList>
        ) : (
          <Empty Icon={ListTodo} title={missions.size > 0 ? "No mission fits" : "No missions yet"}>
            {missions.size === 0 && "Choose New mission, or run fleet ask in a repository."}
          </Empty>
        )}
      </div>
    </div>
  );
}
