import type { Person } from "../../../shared/protocol/names.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import type { Desk } from "../desk.ts";
import { councilsOf } from "../follow/deciders.ts";

export const slackPerson = (id: string, name: string): Person => ({ id, name: name.slice(0, 200), surface: "slack" });

/** The person behind a user id, if they may start and steer work. Null for a bot, which gets no answer. */
export async function admit({ workspace, config }: Desk, id: string): Promise<Person | Refusal | null> {
  const { name, standing } = await workspace.user(id);
  if (standing === "bot") return null;
  if (standing === "member" || councilsOf(config()).includes(id) || config().slack.allowGuests) return slackPerson(id, name);
  if (standing === "unknown")
    return refuse(
      "unknown-user",
      "Slack would not tell me who you are, so I did nothing. Whoever runs Fleet can find the cause with `fleet doctor`.",
    );
  return refuse(
    "not-a-member",
    "Only full members of this workspace can start or steer work. Ask one of them, or ask whoever runs Fleet to set `slack.allowGuests`.",
  );
}
