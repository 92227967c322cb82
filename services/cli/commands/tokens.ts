import type { GuestLogin } from "../../../shared/protocol/api.ts";
import { Client, path } from "../client.ts";
import type { Context } from "../context.ts";
import { columns, when } from "../terminal/text.ts";

export async function create(context: Context, name: string): Promise<void> {
  const login = await new Client(context).send<GuestLogin>("POST", "/tokens", { name });
  context.out.result(login, [...columns(Object.entries(login)), "", "The password is shown only this once."].join("\n"));
}

export async function list(context: Context): Promise<void> {
  const guests = await new Client(context).get<{ name: string; user: string; createdAt: number }[]>("/tokens");
  const rows = guests.map(({ name, user, createdAt }) => [name, user, when(createdAt)]);
  context.out.result(guests, () => context.out.table(["NAME", "USER", "CREATED"], rows, "No outside agent has a login."));
}

export async function revoke(context: Context, name: string): Promise<void> {
  context.out.result(await new Client(context).send("DELETE", path`/tokens/${name}`), `The login of ${name} no longer works.`);
}
