import { guestLogin, natsAccounts } from "../../../shared/bus/permissions.ts";
import { Name, sameName } from "../../../shared/protocol/names.ts";
import { SERVICES, type ServiceName, subjects } from "../../../shared/protocol/subjects.ts";
import { newSecret, readGuests, writeGuests } from "../../../shared/runtime/private-files.ts";
import type { Context } from "../context.ts";
import { ensureCredentials } from "../supervisor/credentials.ts";
import { columns } from "../terminal/text.ts";

/** By default, a server goes on handing a dead host its share of the calls for four minutes. */
const QUICK_TO_NOTICE = { ping_interval: "1s", ping_max: 3 };
const INSTALL = "Install `fleet cluster config` on each NATS server again, and reload it.";

export function serviceNamed(written: string): ServiceName {
  const service = SERVICES.find((name) => sameName(name, written));
  if (!service) throw new Error(`There is no service "${written}". The services are: ${SERVICES.join(", ")}.`);
  return service;
}

/** The passwords are this home's, so printing again gives the same ones. */
export function config({ home, out }: Context): void {
  const settings = { ...QUICK_TO_NOTICE, accounts: natsAccounts(ensureCredentials(home).nats, readGuests(home)) };
  out.result(settings, JSON.stringify(settings, null, 2));
}

export function login({ home, out }: Context, written: string): void {
  const service = serviceNamed(written);
  const { nats, token } = ensureCredentials(home);
  const variables = { FLEET_NATS_PASSWORD: nats[service], ...(service === "gateway" && { FLEET_TOKEN: token }) };
  out.result(variables, () => Object.entries(variables).forEach(([name, value]) => out.line(`${name}=${value}`)));
}

export function guest({ home, out }: Context, written: string, { remove }: { remove?: boolean }): void {
  const guests = readGuests(home);
  const known = guests.find(({ name }) => sameName(name, written));
  if (remove) {
    if (!known) throw new Error(`"${written}" has no login in ${home.root}.`);
    writeGuests(
      home,
      guests.filter((each) => each !== known),
    );
    return out.result({ revoked: known.name }, `${known.name} is taken out. ${INSTALL}`);
  }
  const { error } = Name.safeParse(written);
  if (error) throw new Error(`"${written}" cannot be a name: ${error.issues[0]!.message}.`);
  const added = known ?? { name: written, password: newSecret(), createdAt: Date.now() };
  if (!known) writeGuests(home, [...guests, added]);
  const user = guestLogin(added.name);
  const shown = { user, password: added.password, inboxPrefix: subjects.inbox(user) };
  out.result(shown, [...columns(Object.entries(shown)), "", INSTALL].join("\n"));
}
