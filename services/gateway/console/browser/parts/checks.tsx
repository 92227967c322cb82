import type { ReactNode } from "react";
import type { Check } from "../../../../../shared/protocol/request.ts";
import { State } from "./state.tsx";

export const Checks = ({ checks }: { checks: Check[] }): ReactNode =>
  checks.map(({ name, state }, index) => <State key={index} state={state} label={`${name} ${state}`} />);
