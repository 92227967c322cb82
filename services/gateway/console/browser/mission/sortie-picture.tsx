import { Anchor, Bot, FolderGit2, GitMerge, GitPullRequest, GitPullRequestClosed } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { RoundStatus, SortieStatus } from "../../../../../shared/protocol/status.ts";
import { Checks } from "../parts/checks.tsx";
import { Problem } from "../parts/notices.tsx";
import { Outside } from "../parts/prose.tsx";
import { State, toneOf } from "../parts/state.tsx";
import { agentPage, captainId } from "./agents.ts";

const STEPS = ["Plan", "Work", "Review", "Land"];
const REACHED = { planning: 0, "awaiting-approval": 0, working: 1, sealed: 2, merged: 3, closed: -1, abandoned: -1 };
const PULL_ICONS = { open: GitPullRequest, merged: GitMerge, closed: GitPullRequestClosed };

interface Props {
  mission: string;
  sortie: SortieStatus;
}

export function PullRequestLine({ round: { pullRequest, parent }, sortie }: { round: RoundStatus; sortie: SortieStatus }): ReactNode {
  if (!pullRequest) return parent !== null && <span>Stacked on round {parent}</span>;
  const Icon = PULL_ICONS[pullRequest.state];
  const below = sortie.rounds.find(({ number }) => number === parent)?.pullRequest;
  return (
    <span className="pull" data-state={pullRequest.state}>
      <Icon />
      <Outside href={pullRequest.url}>#{pullRequest.number}</Outside>
      {below?.state === "open" ? `stacked on #${below.number}` : `into ${pullRequest.target}`}
    </span>
  );
}

function RoundCard({ mission, sortie, round }: Props & { round: RoundStatus }): ReactNode {
  const { number, title, state, pods, checks, after } = round;
  return (
    <div className="round" role="group" aria-label={`Round ${number}`} data-tone={toneOf(state)}>
      <p className="top">
        <span className="muted">Round {number}</span>
        <State state={state} />
      </p>
      <Link className="name" href={`/missions/${mission}/rounds/${sortie.project}/${number}`} data-row>
        {title}
      </Link>
      <div className="steps" aria-hidden>
        {STEPS.map((step, index) => (
          <span key={step} data-reached={index <= REACHED[state] || undefined}>
            {step}
          </span>
        ))}
      </div>
      <p className="facts">
        <PullRequestLine round={round} sortie={sortie} />
        {after.length > 0 && <span>lands after {after.join(", ")}</span>}
        <Checks checks={checks} />
      </p>
      {pods.map((pod) => (
        <Link key={pod.id} className="agent" href={agentPage(mission, pod.id)} title={pod.problem} data-row>
          <Bot />
          <span>{pod.name}</span>
          <State state={pod.state} />
        </Link>
      ))}
    </div>
  );
}

/** The rounds that branch from `parent`, each with those that are stacked on it. */
function Stack({ mission, sortie, parent }: Props & { parent: number | null }): ReactNode {
  const rounds = sortie.rounds.filter((round) => round.parent === parent);
  return (
    rounds.length > 0 && (
      <ol className="stack">
        {rounds.map((round) => (
          <li key={round.number}>
            <RoundCard mission={mission} sortie={sortie} round={round} />
            <Stack mission={mission} sortie={sortie} parent={round.number} />
          </li>
        ))}
      </ol>
    )
  );
}

export function SortiePicture({ mission, sortie }: Props): ReactNode {
  const { project, state, captain, rounds, problems } = sortie;
  const base = rounds.find(({ parent, pullRequest }) => parent === null && pullRequest)?.pullRequest?.target;
  return (
    <div className="card sortie" role="group" aria-label={`Project ${project}`}>
      <div className="top">
        <h3>
          <FolderGit2 />
          {project}
        </h3>
        <Link className="agent" href={agentPage(mission, captainId(project))} data-row>
          <Anchor />
          <span>Captain</span>
          <State state={state === "active" ? captain : state} />
        </Link>
      </div>
      {problems.map((message) => (
        <Problem key={message} error={{ message }} />
      ))}
      <p className="trunk">{base ?? "base branch"}</p>
      <Stack mission={mission} sortie={sortie} parent={null} />
    </div>
  );
}
