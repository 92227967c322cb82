// What the checker may read: git, the stand-ins and the streams. Nothing comes from Fleet's API, views or logs.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Home } from "../../shared/runtime/home.ts";
import { STREAMS } from "../../shared/protocol/subjects.ts";
import { connectAsCaptain, readStream } from "../harness/crashes.ts";

/** Every commit that a ref has pointed to, oldest first. */
export function historyOf(gitDir, ref) {
  const file = join(gitDir, "logs", ref);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  return lines.map((line) => line.split(" ")[1]);
}

/** Each round that a project's ledger started, with its own events. */
function roundsIn(project, decisions) {
  const events = decisions.flatMap(({ events }) => events.flatMap(({ mission, event }) => (event ? [{ mission, ...event }] : [])));
  const rounds = events
    .filter(({ type }) => type === "round-started" || type === "work-stranded")
    .map(({ mission, number, branch }) => ({
      project,
      mission,
      number,
      branch,
      label: `${mission} round ${number}`,
      events: events.filter((event) => event.mission === mission && event.round === number),
    }));
  return { events, rounds };
}

export async function gather({ fleet, slack, projects, promises }) {
  const connection = await connectAsCaptain(fleet);
  const [ledgers, entries] = await Promise.all([STREAMS.ledgers, STREAMS.channels].map((stream) => readStream(connection, stream)));
  await connection.close();
  const ledger = (kind, id) => ledgers.filter(({ tokens }) => tokens[2] === kind && (id === undefined || tokens[3] === id));

  const requests = [...new Set(ledger("request").map(({ tokens }) => tokens[3]))].map((id) => {
    const events = ledger("request", id).flatMap((decision) => decision.events.filter(({ type }) => type !== "said"));
    return { ...events[0].request, events, has: (type) => events.filter((event) => event.type === type).length };
  });
  const all = projects.map(({ name, repository, hosted }) => {
    const decisions = ledger("project", name);
    const project = { name, repository, pulls: hosted?.pulls, clone: new Home(fleet.home).checkout(name), decisions };
    return Object.assign(project, roundsIn(project, decisions));
  });
  return {
    promises,
    requests,
    projects: all,
    rounds: all.flatMap(({ rounds }) => rounds),
    entries: entries.filter(({ tokens }) => tokens[1] === "mission").map((entry) => ({ ...entry, mission: entry.tokens[2] })),
    posts: slack.messages.filter(({ metadata }) => metadata).map((post) => ({ ...post, ...post.metadata.event_payload })),
  };
}
