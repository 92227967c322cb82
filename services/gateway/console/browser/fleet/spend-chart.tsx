import { type ReactNode, useState } from "react";
import type { Spend } from "../../shapes.ts";
import { Choice } from "../parts/choice.tsx";
import { compact, dayOf, dollars, timeOf } from "../parts/format.tsx";

/** `start` gives the beginning of the period that lies so many before the present one, in the reader's time zone. */
const RANGES = {
  "24 hours": { periods: 24, name: timeOf, start: (back: number) => new Date().setMinutes(0, 0, 0) - back * 3600_000 },
  "30 days": { periods: 30, name: dayOf, start: (back: number) => new Date().setHours(-24 * back, 0, 0, 0) },
};
const MEASURES = {
  Dollars: { key: "usd", format: dollars },
  Tokens: { key: "tokens", format: compact },
  Turns: { key: "turns", format: compact },
} as const;

const keysOf = <T extends object>(table: T): (keyof T)[] => Object.keys(table) as (keyof T)[];

export function SpendChart({ spend }: { spend: Spend[] }): ReactNode {
  const [range, setRange] = useState<keyof typeof RANGES>("24 hours");
  const [measure, setMeasure] = useState<keyof typeof MEASURES>("Dollars");
  const { periods, name, start } = RANGES[range];
  const { key, format } = MEASURES[measure];
  const bars = Array.from({ length: periods }, (_, index) => {
    const [from, until] = [start(periods - 1 - index), start(periods - 2 - index)];
    return { from, value: spend.filter(({ at }) => at >= from && at < until).reduce((sum, each) => sum + each[key], 0) };
  });
  const most = Math.max(...bars.map(({ value }) => value));
  return (
    <section aria-labelledby="spend">
      <h2 id="spend">Spend</h2>
      <div className="card">
        <div className="toolbar">
          <p className="tally">
            <strong className="figure">{format(bars.reduce((sum, { value }) => sum + value, 0))}</strong>{" "}
            <span className="muted">in the last {range}</span>
          </p>
          <Choice label="Measure" options={keysOf(MEASURES)} value={measure} onChange={setMeasure} />
          <Choice label="Period" options={keysOf(RANGES)} value={range} onChange={setRange} />
        </div>
        <div className="chart">
          <div className="scale" aria-hidden>
            <span>{most > 0 && format(most)}</span>
            <span>{format(0)}</span>
          </div>
          <div className="bars">
            {bars.map(({ from, value }) => (
              <div key={from} role="img" aria-label={`${name(from)}: ${format(value)}`}>
                <span style={{ height: `${most > 0 ? (100 * value) / most : 0}%` }} />
              </div>
            ))}
          </div>
          <div className="axis" aria-hidden>
            {[0, periods / 2, periods - 1].map((index) => (
              <span key={index}>{name(bars[index]!.from)}</span>
            ))}
          </div>
        </div>
      </div>
    </section>
  );
}
