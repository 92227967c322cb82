import type { ReactNode } from "react";
import type { Position } from "../../../../../shared/protocol/request.ts";
import { Prose } from "./prose.tsx";
import { State } from "./state.tsx";

/** What each party of an arbitration has said, side by side. */
export const Positions = ({ parties, positions }: { parties: string[]; positions: Position[] }): ReactNode => (
  <div className="positions">
    {parties.map((party) => {
      const said = positions.filter(({ project }) => project === party);
      return (
        <div key={party} role="group" aria-label={`Position of ${party}`}>
          <p className="party">
            <strong>{party}</strong>
            {said.length > 0 ? <State state={`${said.at(-1)!.stance}s`} /> : <State state="silent" label="No position yet" />}
          </p>
          {said.map(({ text }, index) => (
            <Prose key={index} text={text} />
          ))}
        </div>
      );
    })}
  </div>
);
