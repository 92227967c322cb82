import { Archive, CircleStop } from "lucide-react";
import type { ReactNode } from "react";
import type { MissionDetail } from "../../shapes.ts";
import { path } from "../data/http.ts";
import { Confirmed } from "../parts/confirmed.tsx";

export const StopMission = ({ mission: { id, state, sorties } }: { mission: MissionDetail }): ReactNode =>
  state !== "landed" &&
  sorties.some((sortie) => sortie.state === "active") && (
    <Confirmed
      label="Stop mission"
      Icon={CircleStop}
      question="Stop this mission?"
      effect="Every Captain and Pod in it is interrupted. Their work is kept, and a message in the channel resumes it."
      route={path`/api/missions/${id}/stop`}
    />
  );

export const ArchiveMission = ({ mission: { id, state } }: { mission: MissionDetail }): ReactNode =>
  state !== "archived" && (
    <Confirmed
      label="Archive"
      Icon={Archive}
      question="Archive this mission?"
      effect="Its agents are retired and its open requests lapse. Branches and transcripts are kept, and a message in the channel reopens it."
      route={path`/api/missions/${id}/archive`}
    />
  );
