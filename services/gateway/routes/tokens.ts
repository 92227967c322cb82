import { guestLogin } from "../../../shared/bus/permissions.ts";
import type { GuestLogin } from "../../../shared/protocol/api.ts";
import { Name, sameName } from "../../../shared/protocol/names.ts";
import { refuse } from "../../../shared/protocol/refusal.ts";
import { subjects } from "../../../shared/protocol/subjects.ts";
import { Lanes } from "../../../shared/runtime/lanes.ts";
import { type Guest, newSecret, readGuests, writeGuests } from "../../../shared/runtime/private-files.ts";
import type { Api, Gateway } from "../gateway.ts";
import { bodyOf, must } from "../http.ts";

export function tokenRoutes(api: Api, { home, env, clustered, reloadGuests }: Gateway): void {
  const lanes = new Lanes();
  const change = (edit: (guests: Guest[]) => Guest[]): Promise<void> =>
    lanes.run("guests", () => {
      if (clustered)
        must(
          refuse("outside-nats", "This fleet's NATS is not its own. Use `fleet cluster guest` in the home that printed its configuration."),
        );
      writeGuests(home, edit(readGuests(home)));
      return reloadGuests();
    });

  api.get("/tokens", (c) => c.json(readGuests(home).map(({ name, createdAt }) => ({ name, user: guestLogin(name), createdAt }))));

  api.post("/tokens", async (c) => {
    const { name } = await bodyOf(c, { name: Name });
    const password = newSecret();
    await change((guests) => {
      const taken = guests.find((guest) => sameName(guest.name, name))?.name;
      if (taken) must(refuse("token-exists", `"${taken}" already has a login. To replace it, first run \`fleet token revoke ${taken}\`.`));
      return [...guests, { name, password, createdAt: Date.now() }];
    });
    const user = guestLogin(name);
    return c.json({ name, url: env.FLEET_NATS_URL!, user, password, inboxPrefix: subjects.inbox(user) } satisfies GuestLogin);
  });

  api.delete("/tokens/:name", async (c) => {
    const name = c.req.param("name");
    await change((guests) => {
      const others = guests.filter((guest) => !sameName(guest.name, name));
      if (others.length === guests.length) must(refuse("unknown-token", `"${name}" has no login. \`fleet token list\` shows who has.`));
      return others;
    });
    return c.json({ revoked: name });
  });
}
