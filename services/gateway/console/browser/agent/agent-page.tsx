import { CircleStop } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { path } from "../data/http.ts";
import { useMission } from "../data/queries.ts";
import { StopMission } from "../mission/actions.tsx";
import { agentPage, agentsOf } from "../mission/agents.ts";
import { Confirmed } from "../parts/confirmed.tsx";
import { Diff } from "../parts/diff.tsx";
import { compact, counted, dollars } from "../parts/format.tsx";
import { Empty, Pending, Problem } from "../parts/notices.tsx";
import { State } from "../parts/state.tsx";
import { Transcript } from "./transcript.tsx";

export function AgentPage({ mission, id, tab }: { mission: string; id: string; tab?: string }): ReactNode {
  const query = useMission(mission);
  if (!query.data) return <Pending query={query} />;
  const agent = agentsOf(query.data).find((each) => each.id === id);
  if (!agent) return <Empty title="This mission has no such agent" />;
  const { role, name, title, state, project, round, branch, usage, problem } = agent;
  const work = project !== undefined && round !== undefined && { mission, project, round, pod: role === "pod" ? id : undefined };
  const showsDiff = work && tab === "diff";

  const tabs = (
    <div className="choice">
      <Link href={agentPage(mission, id)} aria-current={showsDiff ? undefined : "page"} aria-keyshortcuts="t">
        Transcript
      </Link>
      {work && (
        <Link href={`${agentPage(mission, id)}/diff`} aria-current={showsDiff ? "page" : undefined} aria-keyshortcuts="d">
          Diff
        </Link>
      )}
    </div>
  );

  return (
    <div className={showsDiff ? "page" : "page fill"}>
      <header className="head">
        <div>
          <p className="crumbs">
            <Link href={`/missions/${mission}`}>{query.data.title}</Link>
            {role === "pod" && ` / ${project} / round ${round}`}
          </p>
          <h1>{title}</h1>
          <p className="facts">
            {state && <State state={state} />}
            {branch && <code className="wide-only">{branch}</code>}
            {usage && usage.turns > 0 && (
              <span>
                {counted(usage.turns, "turn")} · {compact(usage.tokens)} tokens · {dollars(usage.usd)}
              </span>
            )}
          </p>
        </div>
        <div className="buttons">
          {role === "captain" && <StopMission mission={query.data} />}
          {role === "pod" && state !== "archived" && state !== "stopped" && (
            <Confirmed
              label="Stop"
              Icon={CircleStop}
              question={`Stop ${name}?`}
              effect="Its turn and its processes end. Its checkout is kept, and a message to it resumes it."
              route={path`/api/missions/${mission}/stop`}
              body={{ pod: `${project}/${name}` }}
            />
          )}
        </div>
      </header>
      {problem && <Problem error={{ message: problem }} />}
      {showsDiff ? (
        <>
          <div className="toolbar">{tabs}</div>
          <Diff {...work} />
        </>
      ) : (
        <Transcript mission={mission} agent={id} tabs={tabs} />
      )}
    </div>
  );
}
