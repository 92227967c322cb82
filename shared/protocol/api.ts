import type { Person } from "./names.ts";
import type { InboxItem, RequestKind, Verdict } from "./request.ts";
import type { MissionStatus } from "./status.ts";

/** The fleet at a glance. */
export interface Overview {
  projects: { name: string; source: string; description?: string }[];
  /** Most recently changed first. */
  missions: MissionStatus[];
  /** Whether there are older missions than these. */
  more: boolean;
  inbox: InboxItem[];
}

/** Something that happened to a request. */
export interface AuditEvent {
  at: number;
  event: "requested" | Verdict | "used" | "lapsed";
  request: string;
  kind: RequestKind;
  mission: string;
  project: string;
  revision: string;
  who: string;
  surface?: Person["surface"];
  text: string;
}

export interface Finding {
  name: string;
  ok: boolean;
  /** What was found and, if it is wrong, the fix. */
  detail: string;
}

export interface GuestLogin {
  name: string;
  url: string;
  user: string;
  password: string;
  inboxPrefix: string;
}

/** The repository that a person stands in. */
export interface WorkingCopy {
  root: string;
  origin?: string;
}
