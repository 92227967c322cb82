import { Channel } from "../protocol/entry.ts";
import { FILE_BUCKET, SERVICES, type ServiceName, STREAMS, subjects } from "../protocol/subjects.ts";
import { VIEWS } from "../protocol/views.ts";

/** The subjects that one NATS login may use. */
interface Permissions {
  publish: string[];
  subscribe: string[];
}

const KINDS = Channel.shape.kind.options;
const CHANNELS = KINDS.map((kind) => `fleet.${kind}.>`);

/** Publishing as these authors (`role.name`) on every channel of these kinds. */
const speaking = (kinds: readonly Channel["kind"][], ...authors: string[]): string[] =>
  kinds.flatMap((kind) => authors.map((author) => `fleet.${kind}.*.${author}`));

const storing = (...names: string[]): string[] => names.flatMap((name) => [subjects.ledger(name, ">"), subjects.view(name, ">")]);

const purging = (stream: string): string => `$JS.API.STREAM.PURGE.${stream}`;

/** Where the server takes a reply that is bound for another account. */
const GUEST_REPLIES = "_R_.>";
const TRANSCRIPTS = subjects.transcript("*", "*");
const FILES = [`$O.${FILE_BUCKET}.>`, purging(`OBJ_${FILE_BUCKET}`)];

/** Enough to create streams and read them. No login may change or delete a stream, or remove an entry or a decision. */
const JETSTREAM = [
  ...["INFO", "STREAM.NAMES", "STREAM.CREATE.*", "STREAM.INFO.*", "STREAM.MSG.GET.*", "DIRECT.GET.>", "CONSUMER.>"].map(
    (call) => `$JS.API.${call}`,
  ),
  "$JS.ACK.>",
  "$JS.FC.>",
];

const PUBLISHES: Record<ServiceName, string[]> = {
  operator: [...speaking(KINDS, "operator.*", "specialist.*", "council.*", "member.*"), ...storing("thread"), TRANSCRIPTS, GUEST_REPLIES],
  captain: [...speaking(KINDS, "captain.*", "pod.*", "operator.fleet"), TRANSCRIPTS, ...FILES],
  pod: [TRANSCRIPTS, ...FILES],
  council: [...speaking(KINDS, "council.*", "operator.fleet"), ...speaking(["arbitration"], "captain.*"), purging(STREAMS.views)],
  slack: [...storing(...["outbox", "post", "thread", "card", "room", "cursor"].map((name) => `slack-${name}`)), ...FILES],
  gateway: [],
};

function servicePermissions(service: ServiceName): Permissions {
  const owned = Object.values(VIEWS).filter(({ owner }) => owner === service);
  return {
    publish: [
      ...PUBLISHES[service],
      ...storing(...owned.map(({ name }) => name)),
      subjects.queue(service, ">"),
      subjects.call("*", "*", "*", service),
      subjects.inbox(">"),
      "$SRV.>",
      ...JETSTREAM,
    ],
    subscribe: [
      `${subjects.inbox(service)}.>`,
      subjects.call(service, "*", "*", "*"),
      "$SRV.>",
      ...CHANNELS,
      subjects.view("*", ">"),
      TRANSCRIPTS,
      ...(service === "operator" ? [subjects.history("*")] : []),
    ],
  };
}

export const guestLogin = (name: string): string => `guest-${name}`;

const guestPermissions = (name: string): Permissions => ({
  publish: [...speaking(KINDS, `guest.${name}`), subjects.history(name)],
  subscribe: [...CHANNELS, `${subjects.inbox(guestLogin(name))}.>`],
});

const login = (user: string, password: string, { publish, subscribe }: Permissions): object => ({
  user,
  password,
  permissions: { publish: { allow: publish }, subscribe: { allow: subscribe } },
});

/**
 * The `accounts` of a NATS server's configuration. Guests live in an account without JetStream, because the server
 * sends a publish acknowledgement to whatever reply subject is named, past all permissions: in Fleet's own account,
 * one sent to the purge API would empty a stream.
 */
export function natsAccounts(passwords: Record<ServiceName, string>, guests: { name: string; password: string }[]): object {
  const inward = guestPermissions("*").publish;
  return {
    FLEET: {
      jetstream: "enabled",
      users: SERVICES.map((service) => login(service, passwords[service], servicePermissions(service))),
      exports: [...inward.map((service) => ({ service })), ...CHANNELS.map((stream) => ({ stream }))],
    },
    GUESTS: {
      users: guests.map(({ name, password }) => login(guestLogin(name), password, guestPermissions(name))),
      imports: [
        ...inward.map((subject) => ({ service: { account: "FLEET", subject } })),
        ...CHANNELS.map((subject) => ({ stream: { account: "FLEET", subject } })),
      ],
    },
  };
}
