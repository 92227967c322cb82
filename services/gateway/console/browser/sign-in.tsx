import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import { Redirect } from "wouter";
import { send } from "./data/http.ts";
import { useSession } from "./data/session.ts";

export const SignedOut = ({ reason }: { reason?: string }): ReactNode => (
  <main className="signed-out">
    <img src="/assets/icon.svg" alt="" width={56} height={56} />
    <h1>Sign in to Fleet</h1>
    {reason && <p role="alert">{reason}</p>}
    <p>Run this where Fleet runs. It opens the console signed in.</p>
    <code>fleet open</code>
  </main>
);

/** Trades the link's code for a session, and takes the code out of the address bar. */
export function Enter({ code, page }: { code: string; page: string }): ReactNode {
  const { session } = useSession();
  const { mutate, error, isSuccess } = useMutation({
    mutationFn: () => send<{ session: string }>("/sessions", { code }),
    onSuccess: (started) => useSession.setState(started),
  });
  useEffect(() => mutate(), [mutate]);
  if (isSuccess || (error && session)) return <Redirect to={page} replace />;
  return error && <SignedOut reason={error.message} />;
}
