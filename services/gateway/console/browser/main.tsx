import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Route, Router, Switch } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import { queries } from "./data/queries.ts";
import { useSession } from "./data/session.ts";
import { Shell } from "./shell.tsx";
import { Enter, SignedOut } from "./sign-in.tsx";

function Console(): React.ReactNode {
  const { session } = useSession();
  return (
    <Switch>
      <Route path="/enter/:code/*?">{({ code, "*": page = "" }) => <Enter key={code} code={code} page={`/${page}`} />}</Route>
      <Route>{session ? <Shell key={session} /> : <SignedOut />}</Route>
    </Switch>
  );
}

createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={queries}>
    <Router hook={useHashLocation}>
      <Console />
    </Router>
  </QueryClientProvider>,
);
