import type { Usage } from "../../../../../shared/protocol/usage.ts";
import type { MissionDetail } from "../../shapes.ts";

export interface Agent {
  /** The name of its transcript. */
  id: string;
  role: "captain" | "pod" | MissionDetail["others"][number]["role"];
  name: string;
  title: string;
  state?: string;
  project?: string;
  /** The round whose patch is this agent's work. */
  round?: number;
  branch?: string;
  usage?: Usage;
  problem?: string;
}

const TITLES = {
  operator: () => "Operator",
  specialist: (name: string) => `Specialist ${name}`,
  triage: (name: string) => `Triage in ${name}`,
};

export const captainId = (project: string): string => `captain-${project}`;
export const agentPage = (mission: string, agent: string): string => `/missions/${mission}/agents/${agent}`;

/** Everyone who has worked on a mission, archived or not. */
export const agentsOf = ({ sorties, others }: MissionDetail): Agent[] => [
  ...sorties.flatMap(({ project, state, captain, activeRound, rounds, problems }): Agent[] => [
    {
      id: captainId(project),
      role: "captain",
      name: project,
      title: `Captain of ${project}`,
      state: state === "active" ? captain : state,
      project,
      round: activeRound,
      problem: problems[0],
    },
    ...rounds.flatMap(({ number, pods }) =>
      pods.map((pod): Agent => ({ ...pod, role: "pod", title: `Pod ${pod.name}`, project, round: number })),
    ),
  ]),
  ...others.map((other) => ({ ...other, title: TITLES[other.role](other.name) })),
];
