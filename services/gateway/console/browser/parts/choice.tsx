import type { ReactNode } from "react";

interface Props<T> {
  label: string;
  options: readonly T[];
  value: T;
  onChange(value: NoInfer<T>): void;
  count?(option: T): number;
}

export const Choice = <T extends string>({ label, options, value, onChange, count }: Props<T>): ReactNode => (
  <div className="choice" role="group" aria-label={label}>
    {options.map((option) => (
      <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
        {option} {count && <span className="muted">{count(option).toLocaleString("en")}</span>}
      </button>
    ))}
  </div>
);
