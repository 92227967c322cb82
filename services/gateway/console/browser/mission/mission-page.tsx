import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useFeed } from "../data/feed.ts";
import { useMission } from "../data/queries.ts";
import { KINDS } from "../inbox/kinds.ts";
import { dollars, When } from "../parts/format.tsx";
import { Pending } from "../parts/notices.tsx";
import { Positions } from "../parts/positions.tsx";
import { Outside, Prose } from "../parts/prose.tsx";
import { State } from "../parts/state.tsx";
import { ArchiveMission, StopMission } from "./actions.tsx";
import { agentPage, agentsOf } from "./agents.ts";
import { Channel } from "./channel.tsx";
import { Cost } from "./cost.tsx";
import { SortiePicture } from "./sortie-picture.tsx";

export function MissionPage({ id }: { id: string }): ReactNode {
  const query = useMission(id);
  const inbox = useFeed((feed) => feed.inbox);
  const mission = query.data;
  if (!mission) return <Pending query={query} />;
  const { askedBy, issue, sorties, arbitrations } = mission;
  const others = agentsOf(mission).filter(({ project }) => !project);
  return (
    <div className="mission">
      <div className="page">
        <header className="head">
          <div>
            <p className="crumbs">
              <Link href="/missions">Missions</Link> / <code>{mission.id}</code>
            </p>
            <h1>{mission.title}</h1>
            <p className="facts">
              <State state={mission.state} />
              <span>
                Asked by {askedBy.label ?? askedBy.name}, <When at={mission.openedAt} />
              </span>
              {issue && <Outside href={issue.url}>{`${issue.repository}#${issue.number}`}</Outside>}
              <span>{dollars(mission.usage.usd)}</span>
            </p>
          </div>
          <div className="buttons">
            <StopMission mission={mission} />
            <ArchiveMission mission={mission} />
          </div>
        </header>

        {inbox
          .filter((item) => item.mission === mission.id)
          .map(({ id, kind, title, project, parties = [project] }) => {
            const { name, Icon } = KINDS[kind];
            return (
              <Link key={id} className="note" href={`/requests/${id}`} data-row>
                <Icon />
                <span>
                  <strong>
                    {name} for {parties.join(" and ")}:
                  </strong>{" "}
                  {title}
                </span>
                <ArrowRight />
              </Link>
            );
          })}

        <section aria-labelledby="projects">
          <h2 id="projects">Projects</h2>
          {sorties.length === 0 && <p className="muted">No project has joined this mission.</p>}
          <div className="sorties">
            {sorties.map((sortie) => (
              <SortiePicture key={sortie.project} mission={mission.id} sortie={sortie} />
            ))}
          </div>
          {others.length > 0 && (
            <p className="facts">
              Also read:
              {others.map(({ id, title }) => (
                <Link key={id} href={agentPage(mission.id, id)} data-row>
                  {title}
                </Link>
              ))}
            </p>
          )}
        </section>

        {arbitrations.length > 0 && (
          <section aria-labelledby="arbitrations">
            <h2 id="arbitrations">Arbitrations</h2>
            {arbitrations.map(({ id, question, state, parties, positions, outcome }) => (
              <div key={id} className="card arbitration">
                <div className="question">
                  <Prose text={question} />
                  <State state={state} label={state === "standing" ? "Needs a ruling" : undefined} />
                </div>
                <Positions parties={parties} positions={positions} />
                {outcome && <Prose text={`**Outcome:** ${outcome}`} />}
              </div>
            ))}
          </section>
        )}

        <Cost mission={mission} />
      </div>
      <Channel mission={mission} />
    </div>
  );
}
