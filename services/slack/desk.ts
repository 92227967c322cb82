import type { WebClient } from "@slack/web-api";
import type { Runtime } from "../../shared/runtime/service.ts";
import type { Outbox } from "./outbound/outbox.ts";
import type { Memory } from "./records.ts";
import type { Workspace } from "./workspace.ts";

/** What every part of the Slack service works with. */
export interface Desk extends Pick<Runtime, "bus" | "config" | "log"> {
  client: WebClient;
  botToken: string;
  workspace: Workspace;
  memory: Memory;
  outbox: Outbox;
}
