import type { ReactNode } from "react";
import type { MissionDetail } from "../../shapes.ts";
import { compact, counted, dollars } from "../parts/format.tsx";

export const Cost = ({ mission: { usage, spent, pausesAtUsd } }: { mission: MissionDetail }): ReactNode => (
  <section aria-labelledby="cost">
    <h2 id="cost">Cost</h2>
    <div className="card cost">
      <p className="top">
        <strong className="figure">{dollars(usage.usd)}</strong>
        <span className="muted">pauses at {dollars(pausesAtUsd)}</span>
      </p>
      <progress aria-label="Share of the budget" value={usage.usd} max={pausesAtUsd} />
      <table>
        <tbody>
          {Object.entries(spent).map(([source, { turns, tokens, usd }]) => (
            <tr key={source}>
              <th scope="row">{source}</th>
              <td className="number muted">{counted(turns, "turn")}</td>
              <td className="number muted">{compact(tokens)} tokens</td>
              <td className="number">{dollars(usd)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  </section>
);
