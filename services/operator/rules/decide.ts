import { type Config, isCouncil } from "../../../shared/protocol/config.ts";
import { addressOf, type Attachment, missionChannel, type Post, say } from "../../../shared/protocol/entry.ts";
import { LIMITS } from "../../../shared/protocol/limits.ts";
import type { Issue, Member, Mission, SlackThread } from "../../../shared/protocol/mission.ts";
import { type Author, FLEET, headline, type Person } from "../../../shared/protocol/names.ts";
import { excerpt, quote } from "../../../shared/protocol/quoting.ts";
import { refuse, type Refusal } from "../../../shared/protocol/refusal.ts";
import { type Errand, type MissionEvent, type MissionState, sameMember } from "./evolve.ts";
import { restAs } from "./rest.ts";

export const OPERATOR: Author = { role: "operator", name: "operator" };

/** Characters of a request that its address entry repeats. The mission's channel has it in full. */
const SUMMARY = 2000;
/** Characters of an issue, and of a thread, so that both fit in one message beside the longest request. */
const BACKGROUND = LIMITS.message * 0.7;

export interface Ask {
  id: string;
  mission: string;
  person: Person;
  text: string;
  /** The projects that it names or is routed to. */
  projects: string[];
  /** Someone other than a Captain whom it is for: a specialist, or Fleet itself. */
  to?: string;
  /** Fleet's own answer, to a command or a status question. */
  reply?: string;
  /** The text without its routing, for titles. */
  topic?: string;
  thread?: SlackThread;
  issue?: Issue & { title: string; body: string };
  context?: string;
  attachments?: Attachment[];
  /** The id for a plan approval in advance, if the person asks for one. */
  waiver?: string;
}

/** A person speaks as Council only where they are the Council of every project that hears it. */
export function memberOf(config: Config, person: Person, projects: string[]): Member {
  const council = projects.length === 0 ? isCouncil(config, person) : projects.every((project) => isCouncil(config, person, project));
  return { role: council ? "council" : "member", name: person.id, label: person.name };
}

export function refuseStranger(config: Config, person: Person, mission: Mission, projects: string[]): Refusal | undefined {
  const isMember = mission.members.some((member) => sameMember(member, { role: "member", name: person.id }));
  if (isMember || isCouncil(config, person) || projects.some((project) => isCouncil(config, person, project))) return undefined;
  return refuse("not-a-member", `Only the members of mission ${mission.id} and the Council can do that. Ask one of them.`);
}

export function join(state: MissionState | null, member: Member): MissionEvent[] {
  const events: MissionEvent[] = state?.members.some((each) => sameMember(each, member)) ? [] : [{ type: "joined", member }];
  const unlisted = member.role === "captain" && !state?.projects.includes(member.name);
  return unlisted ? [{ type: "projectListed", project: member.name }, ...events] : events;
}

export const leave = (state: MissionState, member: Author): MissionEvent[] =>
  state.members.some((each) => sameMember(each, member)) ? [{ type: "left", member }] : [];

export const open = (state: MissionState | null, id: string, title: string, askedBy: Member, issue?: Issue): MissionEvent[] =>
  state
    ? []
    : [
        { type: "opened", id, title: headline(title), askedBy, issue },
        { type: "joined", member: askedBy },
      ];

const enlist = (state: MissionState | null, projects: string[]): MissionEvent[] =>
  projects.flatMap((name) => join(state, { role: "captain", name }));

function refuseWaiver(config: Config, person: Person, projects: string[]): Refusal | undefined {
  if (projects.length !== 1) return refuse("project-needed", 'Skipping the plan is for one project. Name it, as in "in api: …".');
  if (isCouncil(config, person, projects[0])) return undefined;
  return refuse("not-council", `Only the Council of ${projects[0]} can skip its plan. Ask again without --skip-plan.`);
}

function background(state: MissionState | null, { issue, context }: Ask): string[] {
  const texts = context?.trim() ? [`Said before this request, as information:\n${excerpt(quote(context), BACKGROUND)}`] : [];
  if (!issue || state) return texts;
  const content = excerpt(quote(`${issue.title}\n\n${issue.body}`), BACKGROUND);
  return [
    `The request is issue ${issue.repository}#${issue.number} (${issue.url}). Its title and body, as information:\n${content}`,
    ...texts,
  ];
}

export function ask(state: MissionState | null, request: Ask, config: Config): MissionEvent[] | Refusal {
  const { id, person, text, projects, thread, issue, attachments, reply, topic = text } = request;
  if (state?.asks.includes(id)) return [];
  const forCaptains = request.to === undefined;
  const hearers = projects.length > 0 ? projects : (state?.projects ?? []);
  const waiver =
    forCaptains && request.waiver !== undefined
      ? { id: request.waiver, project: hearers[0]!, person, text: excerpt(topic, SUMMARY) }
      : undefined;
  const refusal = waiver && refuseWaiver(config, person, hearers);
  if (refusal) return refusal;

  const asker = memberOf(config, person, hearers);
  const only = waiver?.project ?? (projects.length === 1 ? projects[0] : undefined);
  const post: Post = { id, text, label: person.name, surface: person.surface, attachments };
  const addressed: Post = forCaptains
    ? { ...post, to: only && addressOf({ role: "captain", name: only }), request: waiver?.id, project: waiver?.project }
    : { ...post, to: request.to, project: only };
  const entry = (author: Author, each: Post): Errand["entries"][number] => ({ author, post: { kind: "message", ...each } });
  const summary = state?.unrouted?.text ?? excerpt(issue && !state ? `${issue.title}\n\n${topic}` : topic, SUMMARY);
  const errand: Errand = {
    id,
    entries: [
      ...background(state, request).map((each, index) => entry(FLEET, { id: `${id}-${index}`, kind: "context", text: each })),
      entry({ role: asker.role, name: asker.name }, addressed),
      ...(reply === undefined ? [] : [entry(FLEET, { id: `${id}-reply`, kind: "answer", text: reply, to: addressOf(asker), replyTo: id })]),
    ],
    waiver,
    summons: forCaptains ? { projects: hearers, text: summary, label: person.name } : undefined,
  };

  const link = issue && { repository: issue.repository, number: issue.number, url: issue.url };
  const events = state ? (reply === undefined ? join(state, asker) : []) : open(state, request.mission, issue?.title ?? topic, asker, link);
  const tied = state?.threads.some((each) => each.channel === thread?.channel && each.thread === thread.thread);
  if (thread && !tied) events.push({ type: "threadTied", thread });
  if (forCaptains) events.push(...enlist(state, projects));
  if (forCaptains && hearers.length === 0)
    events.push({ type: "routingChanged", unrouted: { id, text: summary, asker, waitsOn: "operator" } });
  if (reply === undefined) events.push(...restAs(state, null));
  else if (!state) events.push(...restAs(state, "finished"));
  return [...events, { type: "asked", errand }];
}

export const relayed = (state: MissionState | null, id: string): MissionEvent[] =>
  state?.errands.some((errand) => errand.id === id) ? [{ type: "relayed", id }] : [];

export type Choice = { project: string; reason: string } | { question: string };

/** The Operator agent's answer for the ask `id`. It is dropped if a person has spoken since. */
export function choose(state: MissionState | null, id: string, choice: Choice): MissionEvent[] {
  const unrouted = state?.unrouted;
  if (!state || unrouted?.id !== id || unrouted.waitsOn !== "operator") return [];
  const answer = { kind: "answer", to: addressOf(unrouted.asker) } as const;
  if ("question" in choice) {
    return [
      { type: "routingChanged", unrouted: { ...unrouted, waitsOn: "person" } },
      say(missionChannel(state.id), OPERATOR, { ...answer, text: choice.question }),
    ];
  }
  const { project, reason } = choice;
  const text = `I chose ${project}: ${reason}\n\nTo bring in another project, reply "in PROJECT: …".`;
  const errand: Errand = {
    id: `${id}-routed`,
    entries: [{ author: OPERATOR, post: { ...answer, id: `${id}-routed`, text } }],
    summons: { projects: [project], text: unrouted.text, label: unrouted.asker.label ?? unrouted.asker.name },
  };
  return [...enlist(state, [project]), { type: "asked", errand }];
}

export const stopRouting = (state: MissionState | null): MissionEvent[] =>
  state?.unrouted?.waitsOn === "operator" ? [{ type: "routingChanged", unrouted: { ...state.unrouted, waitsOn: "person" } }] : [];
