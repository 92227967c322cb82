import { useMutation } from "@tanstack/react-query";
import { Anchor, Bot, ChevronRight, GraduationCap, Headset, type LucideIcon, Plug, SendHorizontal, User } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Entry, EntryKind } from "../../../../../shared/protocol/entry.ts";
import type { Role } from "../../../../../shared/protocol/names.ts";
import type { MissionDetail } from "../../shapes.ts";
import { useDraft } from "../data/drafts.ts";
import { path, send } from "../data/http.ts";
import { useTail } from "../data/queries.ts";
import { Folded } from "../parts/folded.tsx";
import { When } from "../parts/format.tsx";
import { Pending, Problem } from "../parts/notices.tsx";
import { Prose } from "../parts/prose.tsx";
import { Tail } from "../parts/tail.tsx";
import { agentsOf } from "./agents.ts";

const ICONS: Record<Role, LucideIcon> = {
  council: User,
  member: User,
  operator: Headset,
  captain: Anchor,
  pod: Bot,
  specialist: GraduationCap,
  guest: Plug,
};
const UNNAMED: EntryKind[] = ["message", "progress", "notice"];
const FOR_AGENTS: EntryKind[] = ["notice", "arbitration"];

const withoutRole = (address: string): string => address.replace(/^\w+\./, "");

/** What Fleet tells an agent takes one line until it is opened, so that the conversation stays readable. */
const Instruction = ({ entry: { to = "", text } }: { entry: Entry }): ReactNode => (
  <details className="instruction">
    <summary>
      <ChevronRight />
      <strong>Fleet → {withoutRole(to)}</strong>
      <span>{text.slice(0, 200)}</span>
    </summary>
    <Prose text={text} />
  </details>
);

const Message = memo(function Message({ entry }: { entry: Entry }): ReactNode {
  const { author, label, kind, text, at, to, project, request, attachments = [] } = entry;
  const Icon = ICONS[author.role];
  const fromFleet = author.role === "operator" && author.name === "fleet";
  if (fromFleet && to && FOR_AGENTS.includes(kind)) return <Instruction entry={entry} />;
  return (
    <article className="entry" data-role={fromFleet ? "fleet" : author.role} data-kind={kind}>
      <span className="avatar">
        <Icon />
      </span>
      <p className="byline">
        {/* Anyone can choose a name. The role comes from the login. */}
        <strong>{fromFleet ? "Fleet" : (label ?? author.name)}</strong>
        {(!fromFleet || project) && <span>{fromFleet ? project : author.role}</span>}
        {to && <span>→ {withoutRole(to)}</span>}
        {!UNNAMED.includes(kind) && <span className="tag">{request ? <Link href={path`/requests/${request}`}>{kind}</Link> : kind}</span>}
        <When at={at} clock />
      </p>
      <div>
        <Folded text={text} lines={10}>
          {(part) => <Prose text={part} />}
        </Folded>
        {attachments.length > 0 && <p className="muted">Attached: {attachments.map(({ name }) => name).join(", ")}</p>}
      </div>
    </article>
  );
});

function Reply({ mission }: { mission: MissionDetail }): ReactNode {
  const { id, text, write } = useDraft(mission.id);
  const [chosen, setTo] = useState("");
  const reachable = agentsOf(mission)
    .filter(({ role, state }) => role === "captain" || (role === "pod" && state !== "archived"))
    .map(({ role, name, title, project }) =>
      role === "pod" ? [`pod.${project}/${name}`, `${title} in ${project}`] : [`captain.${name}`, title],
    );
  const to = reachable.some(([address]) => address === chosen) ? chosen : "";
  const post = useMutation({
    // A follow-up also reaches the Operator, which a mission without a project needs.
    mutationFn: () =>
      to ? send(path`/api/channels/mission/${mission.id}`, { id, text, to }) : send("/api/missions", { id, text, mission: mission.id }),
    onSuccess: () => write(""),
  });
  return (
    <form className="reply" onSubmit={(event) => (event.preventDefault(), post.mutate())}>
      <Problem error={post.error} />
      <textarea
        rows={2}
        aria-label="Reply"
        placeholder="Reply to the mission"
        aria-keyshortcuts="r"
        readOnly={post.isPending}
        value={text}
        onChange={(event) => write(event.target.value)}
      />
      <div className="buttons">
        <select aria-label="To" value={to} onChange={(event) => setTo(event.target.value)}>
          <option value="">To every Captain</option>
          {reachable.map(([address, title]) => (
            <option key={address} value={address}>
              To {title}
            </option>
          ))}
        </select>
        <button className="primary" data-send disabled={!text.trim() || post.isPending}>
          <SendHorizontal />
          Send
        </button>
      </div>
    </form>
  );
}

export function Channel({ mission }: { mission: MissionDetail }): ReactNode {
  const query = useTail<Entry>(path`/api/channels/mission/${mission.id}?`, `mission.${mission.id}`);
  return (
    <div className="channel">
      <h2>Channel</h2>
      {query.data ? (
        <Tail label="Channel" items={query.data}>
          {(entry) => <Message key={entry.seq} entry={entry} />}
        </Tail>
      ) : (
        <Pending query={query} />
      )}
      <Reply mission={mission} />
    </div>
  );
}
