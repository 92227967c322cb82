import type { ReactNode } from "react";
import { sentence } from "./format.tsx";

const TONES = {
  active: ["working", "planning", "busy", "setting-up", "merging", "open", "starting"],
  attention: ["waiting", "awaiting-approval", "paused", "half-landed", "standing", "pending", "restarting", "draining", "holds"],
  good: ["delivered", "sealed", "reported", "passed", "approved", "answered", "running", "held", "settled", "ruled", "yields"],
  landed: ["landed", "merged"],
  bad: ["failed", "crashed", "hung", "out-of-quota", "rejected", "vacant"],
};

/** The colour of any state in Fleet. Those that are at rest have none. */
export const toneOf = (state: string): string => Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "plain";

export const State = ({ state, label = sentence(state) }: { state: string; label?: string }): ReactNode => (
  <span className="state" data-tone={toneOf(state)} data-state={state}>
    {label}
  </span>
);
