import { z } from "zod";
import { Post, Said } from "../../../shared/protocol/entry.ts";
import { Issue, Member, Mission, Rest, SlackThread } from "../../../shared/protocol/mission.ts";
import { Author, isPerson, Name, Person, sameAuthor } from "../../../shared/protocol/names.ts";

/** The intent to publish for a request. It waits for the mission's view, which a Captain reads as soon as it is asked. */
export const Errand = z.object({
  id: z.string(),
  /** For the mission's channel, in order. */
  entries: z.array(z.object({ author: Author, post: Post })),
  /** A plan approval to record first. */
  waiver: z.object({ id: Name, project: Name, person: Person, text: z.string() }).optional(),
  /** The projects that need a sortie, and what their address entry says. */
  summons: z.object({ projects: z.array(Name), text: z.string(), label: z.string() }).optional(),
});
export type Errand = z.infer<typeof Errand>;

/** A request for which code found no project. */
export const Unrouted = z.object({
  /** The latest ask. */
  id: z.string(),
  /** The start of the first ask. */
  text: z.string(),
  asker: Member,
  waitsOn: z.enum(["operator", "person"]),
});
export type Unrouted = z.infer<typeof Unrouted>;

export const MissionState = Mission.extend({ asks: z.array(z.string()), errands: z.array(Errand), unrouted: Unrouted.nullable() });
export type MissionState = z.infer<typeof MissionState>;

export const MissionEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("opened"), id: Name, title: z.string(), askedBy: Member, issue: Issue.optional() }),
  z.object({ type: z.literal("threadTied"), thread: SlackThread }),
  z.object({ type: z.literal("joined"), member: Member }),
  z.object({ type: z.literal("left"), member: Author }),
  z.object({ type: z.literal("projectListed"), project: Name }),
  z.object({ type: z.literal("asked"), errand: Errand }),
  z.object({ type: z.literal("relayed"), id: z.string() }),
  z.object({ type: z.literal("routingChanged"), unrouted: Unrouted.nullable() }),
  z.object({ type: z.literal("restChanged"), rest: Rest.nullable() }),
  Said,
]);
export type MissionEvent = z.infer<typeof MissionEvent>;

/** A person is one member, whether they speak as Council or not. */
export const sameMember = (a: Author, b: Author): boolean => sameAuthor(a, b) || (isPerson(a) && isPerson(b) && a.name === b.name);

export function evolve(state: MissionState | null, event: MissionEvent, at: number): MissionState | null {
  if (event.type === "opened") {
    const { id, title, askedBy, issue } = event;
    return { id, title, askedBy, issue, openedAt: at, threads: [], members: [], projects: [], asks: [], errands: [], unrouted: null };
  }
  if (!state) return null;
  switch (event.type) {
    case "threadTied":
      return { ...state, threads: [...state.threads, event.thread] };
    case "joined":
      return { ...state, members: [...state.members, event.member] };
    case "left":
      return { ...state, members: state.members.filter((member) => !sameMember(member, event.member)) };
    case "projectListed":
      return { ...state, projects: [...state.projects, event.project], unrouted: null, rest: undefined };
    case "asked":
      return { ...state, asks: [...state.asks, event.errand.id], errands: [...state.errands, event.errand] };
    case "relayed":
      return { ...state, errands: state.errands.filter(({ id }) => id !== event.id) };
    case "routingChanged":
      return { ...state, unrouted: event.unrouted };
    case "restChanged":
      return { ...state, rest: event.rest ? { state: event.rest, at } : undefined };
    case "said":
      return state;
  }
}
