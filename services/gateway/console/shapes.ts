// What the console's routes give the browser. The browser takes only types from outside its folder.
import type { Overview } from "../../../shared/protocol/api.ts";
import type { Arbitration, InboxItem } from "../../../shared/protocol/request.ts";
import type { MissionState, MissionStatus } from "../../../shared/protocol/status.ts";
import type { Usage } from "../../../shared/protocol/usage.ts";

export interface MissionRow {
  id: string;
  title: string;
  state: MissionState;
  changedAt: number;
  askedBy: string;
  projects: string[];
  /** Agents in a turn. */
  busy: number;
  troubled: boolean;
  usd: number;
}

/** One line of the feed. The first has every mission. */
export interface Update {
  missions: MissionRow[];
  /** Oldest first. Left out while it stays the same. */
  inbox?: InboxItem[];
  projects: Overview["projects"];
  /** Whether this person's decisions count here. */
  mayDecide: boolean;
  /** What to read again: `mission.M` and `arbitration.A` (channels), `transcript.M.AGENT`, and `view.KIND.KEY`. */
  topics: string[];
}

export interface MissionDetail extends MissionStatus {
  arbitrations: Arbitration[];
  /** By project or specialist. */
  spent: Record<string, Usage>;
  /** The spend at which the mission pauses. */
  pausesAtUsd: number;
  /** Agents outside the sorties that have a transcript. */
  others: { id: string; name: string; role: "operator" | "specialist" | "triage" }[];
}

export interface Queues {
  /** Agents whose turn is due. */
  turns: number;
  merges: number;
  landings: number;
  invitations: number;
}

export interface Spend extends Usage {
  /** The start of a quarter of an hour, which lies within one hour of any time zone. */
  at: number;
}

export interface FleetDetail {
  hosts: { name: string; captains: number; room?: { pods: number; free: number; draining: boolean } }[];
  /** Those on the gateway's own host. */
  processes: { service: string; state: string; restarts: number; pid?: number; problem?: string }[];
  captains: { project: string; epoch: number; lease: { host: string; instance: string } | null; sorties: number; queues: Queues }[];
  spend: Spend[];
}
