import { randomId } from "../../../shared/runtime/ids.ts";
import { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { workingCopy } from "../working-copy.ts";
import { followMission } from "./follow.ts";

export interface Ask {
  text: string;
  project?: string;
  mission?: string;
  skipPlan?: boolean;
}

export async function sendAsk(client: Client, env: NodeJS.ProcessEnv, ask: Ask): Promise<{ mission: string; opened: boolean }> {
  const standingIn = (ask.project ?? ask.mission) ? undefined : await workingCopy(env);
  return client.send("POST", "/missions", { id: randomId(), ...ask, standingIn });
}

export async function ask(context: Context, text: string, { detach, ...options }: Omit<Ask, "text"> & { detach?: boolean }): Promise<void> {
  const { out, env } = context;
  const since = Date.now();
  const asked = await sendAsk(new Client(context), env, { text, ...options });
  const { mission } = asked;
  out.result(asked, `${asked.opened ? "Opened" : "Followed up"} mission ${mission}`);
  if (out.interactive && !detach) await followMission(context, mission, since);
  else if (!out.json)
    out.line(`Follow it with \`fleet log ${mission} --follow\`. What needs a decision appears in \`fleet inbox\`.`, "dim");
}
