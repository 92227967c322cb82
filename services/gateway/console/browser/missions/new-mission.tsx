import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { useDraft } from "../data/drafts.ts";
import { useFeed } from "../data/feed.ts";
import { send } from "../data/http.ts";
import { Problem } from "../parts/notices.tsx";

export function NewMission({ onDone }: { onDone(): void }): ReactNode {
  const projects = useFeed((feed) => feed.projects);
  const [, navigate] = useLocation();
  const { id, text, write } = useDraft("new-mission");
  const [project, setProject] = useState("");
  const ask = useMutation({
    mutationFn: () => send<{ mission: string }>("/api/missions", { id, text, project: project || undefined }),
    onSuccess: ({ mission }) => (write(""), onDone(), navigate(`/missions/${mission}`)),
  });
  return (
    <form onSubmit={(event) => (event.preventDefault(), ask.mutate())}>
      <textarea
        rows={5}
        aria-label="What should be done?"
        placeholder="What should be done?"
        value={text}
        onChange={(event) => write(event.target.value)}
      />
      <Problem error={ask.error} />
      <div className="buttons">
        <select aria-label="Project" value={project} onChange={(event) => setProject(event.target.value)}>
          <option value="">Let the Operator choose</option>
          {projects.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <button className="primary" data-send disabled={!text.trim() || ask.isPending}>
          Start mission
        </button>
      </div>
    </form>
  );
}
