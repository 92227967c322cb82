import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export const Problem = ({ error }: { error: { message: string } | null }): ReactNode =>
  error && (
    <p className="problem" role="alert">
      <CircleAlert />
      <span>{error.message}</span>
    </p>
  );

/** Stands in for something that has not been read yet, or could not be. */
export const Pending = ({ query }: { query: UseQueryResult }): ReactNode => (
  <div className="pending">{query.error ? <Problem error={query.error} /> : <p role="status">Loading…</p>}</div>
);

export const Empty = ({ Icon, title, children }: { Icon?: LucideIcon; title: string; children?: ReactNode }): ReactNode => (
  <div className="empty">
    {Icon && <Icon />}
    <h2>{title}</h2>
    {children && <p>{children}</p>}
  </div>
);
