import { type Config, findProject, unknownProject } from "../../../shared/protocol/config.ts";
import { sameName } from "../../../shared/protocol/names.ts";
import type { Refusal } from "../../../shared/protocol/refusal.ts";
import { locationsIn, pointsAt } from "./references.ts";
import { calledName, headings, namesInPassing, unquoted, UP_TO_COLON } from "./wording.ts";

export interface Directory {
  config: Config;
  /** Each project's source, remote and owner/repo, as far as they have been looked up. */
  locations: Record<string, string[]>;
}

export interface Question {
  text: string;
  project?: string;
  defaultProject?: string;
  /** The repository of the issue that the request is about. */
  repository?: string;
  /** Whether the mission has a project already, which then needs no choosing. */
  routed: boolean;
}

/** The project with this name, alias, URL or owner/repo. */
export function projectCalled({ config, locations }: Directory, written: string): string | undefined {
  const name = unquoted(written);
  return findProject(config, name) ?? Object.keys(locations).find((project) => name.includes("/") && pointsAt(name, locations[project]!));
}

const known = (directory: Directory, names: (string | undefined)[]): string[] => [
  ...new Set(names.flatMap((name) => (name && projectCalled(directory, name)) || [])),
];

/** The projects that code can tell a request is for. None means the mission's own, or else that someone has to choose. */
export function route(directory: Directory, { text, project, defaultProject, repository, routed }: Question): string[] | Refusal {
  const { config } = directory;
  for (const { names, certain } of project === undefined ? headings(text) : [{ names: [project], certain: true }]) {
    const unknown = names.find((name) => projectCalled(directory, name) === undefined);
    if (unknown === undefined) return known(directory, names);
    if (certain) return unknownProject(config, unknown);
  }
  if (routed) return [];
  const clues = [
    [repository],
    locationsIn(text).filter((each) => /:\/\/|^git@/.test(each)),
    [defaultProject],
    locationsIn(text),
    namesInPassing(text),
  ];
  const found = [...clues, Object.keys(config.projects)].map((names) => known(directory, names)).find((projects) => projects.length === 1);
  return found ?? [];
}

/** A request without a heading that only names its projects, for titles. */
export function topicOf(directory: Directory, text: string): string {
  const [heading = "", words] = UP_TO_COLON.exec(text) ?? [];
  const named = headings(heading)
    .slice(0, 2)
    .some(({ names }) => names.every((name) => projectCalled(directory, name)));
  return (words !== undefined && named && text.slice(heading.length).trim()) || text;
}

/**
 * The specialist that a request starts by calling. "docs: …" goes to a project of that name first, and "security
 * headers are missing" calls nobody: without a colon, a comma, an @ or "ask", the name must lead into a request.
 */
export function calledSpecialist(config: Config, text: string): { name: string; rest: string } | undefined {
  const called = calledName(text);
  const name = called && Object.keys(config.specialists).find((each) => sameName(each, called.name));
  if (!called || !name) return undefined;
  const opening = text.slice(0, text.length - called.rest.length);
  if (findProject(config, name) && !/specialist[.:]/i.test(opening)) return undefined;
  const request = /^(in \S+:|(please|can|could|would|is|are|does|do|what|how|why|review|check|look)\s)/i;
  return /[@:,：]|^ask\s/i.test(opening) || request.test(called.rest) ? { name, rest: called.rest } : undefined;
}
