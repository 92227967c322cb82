import { Info } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Request } from "../../../../../shared/protocol/request.ts";
import { useFeed } from "../data/feed.ts";
import { path } from "../data/http.ts";
import { useLive, useMission } from "../data/queries.ts";
import { Checks } from "../parts/checks.tsx";
import { Diff } from "../parts/diff.tsx";
import { revealed, When } from "../parts/format.tsx";
import { Pending, Problem } from "../parts/notices.tsx";
import { Positions } from "../parts/positions.tsx";
import { Outside, Prose } from "../parts/prose.tsx";
import { Decision, Outcome } from "./decision.tsx";
import { KINDS } from "./kinds.ts";

function Merge({
  request: { mission, project, revision, state },
  merge,
}: {
  request: Request;
  merge: NonNullable<Request["merge"]>;
}): ReactNode {
  const query = useMission(mission);
  const round = query.data?.sorties
    .find((each) => each.project === project)
    ?.rounds.find((each) => each.pullRequest?.number === merge.number);
  if (!round) return query.data ? <pre>{revealed(merge.diffstat)}</pre> : <Pending query={query} />;
  return (
    <>
      <p className="facts">
        <Outside href={merge.url}>Pull request #{merge.number}</Outside>
        <span>
          <code>{round.branch}</code> into <code>{round.pullRequest!.target}</code>
        </span>
        {merge.checks.length > 0 ? <Checks checks={merge.checks} /> : <span>No checks</span>}
      </p>
      {merge.sinceLastReview && (
        <div className="card">
          <h3>Since your last review</h3>
          <pre>{revealed(merge.sinceLastReview)}</pre>
        </div>
      )}
      {state === "open" && round.head !== revision && (
        <Problem error={{ message: "The branch has moved since this was asked. Below is its new patch." }} />
      )}
      <Diff mission={mission} project={project} round={round.number} />
    </>
  );
}

/** Agents read the source, and Markdown leaves parts of it out, such as a link's title. */
function Body({ text }: { text: string }): ReactNode {
  const [source, setSource] = useState(false);
  return (
    <div className="card">
      {source ? <pre>{revealed(text)}</pre> : <Prose text={text} />}
      <button className="more source" onClick={() => setSource(!source)}>
        {source ? "Show formatted" : "Show source"}
      </button>
    </div>
  );
}

export function RequestPane({ id }: { id: string }): ReactNode {
  const query = useLive<Request>(path`/api/requests/${id}`, [`view.request.${id}`]);
  const request = query.data;
  const mission = useFeed((feed) => request && feed.missions.get(request.mission));
  if (!request) return <Pending query={query} />;
  const { kind, project, parties = [project], by, merge, positions, notes = [] } = request;
  const { name, Icon } = KINDS[kind];
  return (
    <article className="request" aria-labelledby="request">
      <div className="scroll" tabIndex={0}>
        <header>
          <p className="eyebrow">
            <span className="kind" data-kind={kind}>
              <Icon />
            </span>
            {name} for {parties.join(" and ")}
          </p>
          <h2 id="request">{revealed(request.title)}</h2>
          <p className="facts">
            <span>
              From {by.role === "operator" ? "Fleet" : `${by.role} ${by.name}`}, <When at={request.openedAt} />
            </span>
            <span>
              Mission <Link href={`/missions/${request.mission}`}>{mission?.title ?? request.mission}</Link>
            </span>
          </p>
        </header>
        {notes.map((note) => (
          <p key={note} className="note">
            <Info />
            <span>{note}</span>
          </p>
        ))}
        {merge ? <Merge request={request} merge={merge} /> : request.body !== request.title && <Body text={request.body} />}
        {positions && <Positions parties={parties} positions={positions} />}
      </div>
      {request.state === "open" ? <Decision request={request} /> : <Outcome request={request} />}
    </article>
  );
}
