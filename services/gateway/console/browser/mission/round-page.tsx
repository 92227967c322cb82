import type { ReactNode } from "react";
import { Link } from "wouter";
import { useMission } from "../data/queries.ts";
import { Checks } from "../parts/checks.tsx";
import { Diff } from "../parts/diff.tsx";
import { Empty, Pending } from "../parts/notices.tsx";
import { State } from "../parts/state.tsx";
import { PullRequestLine } from "./sortie-picture.tsx";

export function RoundPage({ mission, project, number }: { mission: string; project: string; number: string }): ReactNode {
  const query = useMission(mission);
  if (!query.data) return <Pending query={query} />;
  const sortie = query.data.sorties.find((each) => each.project === project);
  const round = sortie?.rounds.find((each) => each.number === Number(number));
  if (!sortie || !round) return <Empty title="This mission has no such round" />;
  return (
    <div className="page">
      <header>
        <p className="crumbs">
          <Link href={`/missions/${mission}`}>{query.data.title}</Link> / {project} / round {number}
        </p>
        <h1>{round.title}</h1>
        <p className="facts">
          <State state={round.state} />
          <PullRequestLine round={round} sortie={sortie} />
          <code>{round.branch}</code>
          <Checks checks={round.checks} />
        </p>
      </header>
      <Diff mission={mission} project={project} round={round.number} />
    </div>
  );
}
