import type { Channel } from "./entry.ts";
import type { Author } from "./names.ts";

export const SERVICES = ["operator", "captain", "pod", "council", "slack", "gateway"] as const;
export type ServiceName = (typeof SERVICES)[number];

/** Every stored record carries this. A release opens all formats up to its own. */
export const FORMAT = 1;

export const STREAMS = {
  channels: "FLEET_CHANNELS",
  ledgers: "FLEET_LEDGERS",
  views: "FLEET_VIEWS",
  transcripts: "FLEET_TRANSCRIPTS",
  queues: "FLEET_QUEUES",
} as const;

export const FILE_BUCKET = "fleet-files";

export const subjects = {
  entry: (channel: Channel, author: Author): string => `fleet.${channel.kind}.${channel.id}.${author.role}.${author.name}`,
  channel: (channel: Channel): string => `fleet.${channel.kind}.${channel.id}.*.*`,
  ledger: (kind: string, id: string): string => `fleet.ledger.${kind}.${id}`,
  view: (kind: string, key: string): string => `fleet.view.${kind}.${key}`,
  transcript: (mission: string, agent: string): string => `fleet.transcript.${mission}.${agent}`,
  queue: (service: ServiceName, name: string): string => `fleet.queue.${service}.${name}`,
  /** The caller is the last token, so that NATS permissions vouch for it. `instance` is `any` for whoever is free. */
  call: (service: string, instance: string, method: string, caller: string): string =>
    `fleet.call.${service}.${instance}.${method}.${caller}`,
  /** Where an outside agent asks for a channel's history. */
  history: (guest: string): string => `fleet.history.${guest}`,
  /** The prefix of a login's replies. Logins are a service's name, or `guest-<name>`. */
  inbox: (login: string): string => `_INBOX.${login}`,
};
