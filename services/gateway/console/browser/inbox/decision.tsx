import { useMutation } from "@tanstack/react-query";
import { ArrowRight, Check } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import type { Request, Verdict } from "../../../../../shared/protocol/request.ts";
import { useDraft } from "../data/drafts.ts";
import { useFeed } from "../data/feed.ts";
import { path, send } from "../data/http.ts";
import { queries } from "../data/queries.ts";
import { When } from "../parts/format.tsx";
import { Problem } from "../parts/notices.tsx";
import { State } from "../parts/state.tsx";
import { KINDS } from "./kinds.ts";

export function Decision({ request: { id, kind, effect, approvable } }: { request: Request }): ReactNode {
  const mayDecide = useFeed((feed) => feed.mayDecide);
  const { text, write } = useDraft(id);
  const [lacking, setLacking] = useState<string>();
  const field = useRef<HTMLTextAreaElement>(null);
  const { approve } = KINDS[kind];
  const decision = useMutation({
    mutationFn: (verdict: Verdict) => send<Request>(path`/api/requests/${id}/decision`, { verdict, text }),
    onSuccess: (decided) => (write(""), queries.setQueryData([path`/api/requests/${id}`], decided)),
  });
  const decide = (verdict: Verdict) => (): void => {
    if (verdict === "approved" || text.trim()) return decision.mutate(verdict);
    setLacking(verdict === "rejected" ? "Give a reason, so that the agent knows what to change." : "Write the answer first.");
    field.current?.focus();
  };

  if (!mayDecide) return <p className="decision">This fleet takes decisions only in Slack. Decide it there.</p>;
  const label = approve ? "A note, or the reason for rejecting" : kind === "ruling" ? "Your ruling" : "Your answer";
  return (
    <form className="decision" aria-label="Decision" onSubmit={(event) => event.preventDefault()}>
      <p className="effect">{effect}</p>
      <Problem error={lacking ? { message: lacking } : decision.error} />
      <fieldset disabled={decision.isPending}>
        <textarea
          ref={field}
          rows={1}
          aria-label={label}
          placeholder={label}
          aria-keyshortcuts="r"
          value={text}
          onChange={(event) => (write(event.target.value), setLacking(undefined))}
        />
        {kind !== "ruling" && <button onClick={decide("rejected")}>Reject</button>}
        {approvable && <button onClick={decide("approved")}>Approve</button>}
        {/* Ctrl+Enter sends an answer only: after writing a reason for rejecting, it must not approve. */}
        <button
          className="primary"
          aria-keyshortcuts="a"
          data-send={approve ? undefined : true}
          onClick={decide(approve ? "approved" : "answered")}
        >
          <Check />
          {approve ?? (kind === "ruling" ? "Give ruling" : "Answer")}
        </button>
      </fieldset>
    </form>
  );
}

export function Outcome({ request: { id, state, decision, lapsed } }: { request: Request }): ReactNode {
  const next = useFeed((feed) => feed.inbox.find((item) => item.id !== id));
  const onward = useRef<HTMLAnchorElement>(null);
  // The button that had the focus has just gone.
  useEffect(() => void (document.activeElement === document.body && onward.current?.focus()), []);
  return (
    <div className="decision outcome">
      <Link ref={onward} className="button" href={next ? `/requests/${next.id}` : "/"}>
        {next ? "Next request" : "Done"}
        <ArrowRight />
      </Link>
      <p role="status">
        <State state={state} />{" "}
        {lapsed?.reason ??
          (decision && (
            <>
              by {decision.by.name}, <When at={decision.at} />
              {decision.text && `: ${decision.text}`}
            </>
          ))}
      </p>
    </div>
  );
}
