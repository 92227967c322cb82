import { z } from "zod";
import { Channel, Payload } from "../../../shared/protocol/entry.ts";
import { refuse } from "../../../shared/protocol/refusal.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { randomId } from "../../../shared/runtime/ids.ts";
import type { Api, Gateway } from "../gateway.ts";
import { bodyOf, FOLLOWING, lines, must, parse, queryOf } from "../http.ts";
import { missionOf, projectOf } from "../lookup.ts";

export function channelRoutes(api: Api, gateway: Gateway): void {
  const { bus } = gateway;
  const finders: Record<Channel["kind"], (written: string) => Promise<string> | string> = {
    mission: async (written) => (await missionOf(gateway, written)).id,
    address: (written) => projectOf(gateway, written),
    arbitration: async (written) =>
      must((await bus.views.get(VIEWS.arbitration, written)) ?? refuse("unknown-arbitration", `There is no arbitration "${written}".`)).id,
  };
  const channelOf = async (params: { kind: string; id: string }): Promise<Channel> => {
    const kind = parse(Channel.shape.kind, params.kind);
    return { kind, id: await finders[kind](params.id) };
  };

  api.get("/channels/:kind/:id", async (c) => {
    const { after, follow } = queryOf(c, FOLLOWING);
    const channel = await channelOf(c.req.param());
    return lines(c, (signal) => (follow ? bus.channels.follow(channel, after, signal) : bus.channels.read(channel, after)));
  });

  api.post("/channels/:kind/:id", async (c) => {
    const { text, to } = Payload.shape;
    const post = await bodyOf(c, { id: z.string().default(randomId), text, to, mission: z.string().optional() });
    const channel = await channelOf(c.req.param());
    const mission = post.mission === undefined ? undefined : await finders.mission(post.mission);
    const { seq } = must(await bus.calls.call("operator", "post", { ...post, mission, channel, person: c.var.person }));
    return c.json({ seq, channel });
  });
}
