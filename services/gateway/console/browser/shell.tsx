import { useMutation } from "@tanstack/react-query";
import { Inbox as InboxIcon, Keyboard, ListTodo, LogOut, Plus, Server } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Link, Route, Switch, useLocation } from "wouter";
import { AgentPage } from "./agent/agent-page.tsx";
import { useFeed, useFollowing } from "./data/feed.ts";
import { send } from "./data/http.ts";
import { useSession } from "./data/session.ts";
import { FleetPage } from "./fleet/fleet-page.tsx";
import { InboxPage } from "./inbox/inbox-page.tsx";
import { KeyList, useKeys } from "./keys.tsx";
import { MissionPage } from "./mission/mission-page.tsx";
import { RoundPage } from "./mission/round-page.tsx";
import { MissionsPage } from "./missions/missions-page.tsx";
import { NewMission } from "./missions/new-mission.tsx";
import { Dialog } from "./parts/dialog.tsx";
import { Empty, Problem } from "./parts/notices.tsx";
import { ThemeButton } from "./theme.tsx";

const PLACES = [
  { name: "Inbox", href: "/", within: /^\/(requests|$)/, key: "i", Icon: InboxIcon },
  { name: "Missions", href: "/missions", within: /^\/missions/, key: "m", Icon: ListTodo },
  { name: "Fleet", href: "/fleet", within: /^\/fleet/, key: "f", Icon: Server },
];
const LINK_WORDS = { connecting: "Connecting", live: "Live", lost: "Offline" };

const Pages = (): ReactNode => (
  <Switch>
    <Route path="/">{() => <InboxPage />}</Route>
    <Route path="/requests/:id">{({ id }) => <InboxPage id={id} />}</Route>
    <Route path="/missions" component={MissionsPage} />
    <Route path="/missions/:id">{({ id }) => <MissionPage key={id} id={id} />}</Route>
    <Route path="/missions/:mission/agents/:id/:tab?">{(params) => <AgentPage key={params.mission + params.id} {...params} />}</Route>
    <Route path="/missions/:mission/rounds/:project/:number">{(params) => <RoundPage {...params} />}</Route>
    <Route path="/fleet" component={FleetPage} />
    <Route>
      <Empty title="There is no such page" />
    </Route>
  </Switch>
);

export function Shell(): ReactNode {
  useFollowing();
  useKeys();
  const [location] = useLocation();
  const [dialog, setDialog] = useState<"ask" | "keys">();
  const link = useFeed((feed) => feed.link);
  const loaded = useFeed((feed) => feed.loaded);
  const waiting = useFeed((feed) => feed.inbox.length);
  const signOut = useMutation({
    mutationFn: () => send("/sessions", {}, "DELETE"),
    onSettled: () => useSession.setState({ session: null }),
  });
  const main = useRef<HTMLElement>(null);
  const close = (): void => setDialog(undefined);

  useEffect(() => void (document.title = waiting > 0 ? `(${waiting}) Fleet` : "Fleet"), [waiting]);
  // When the link that was followed has gone, the keyboard carries on from the top of the new page.
  useEffect(() => void (document.activeElement === document.body && main.current?.focus()), [location]);

  return (
    <div className="shell">
      <header className="side">
        <span className="brand">
          <img src="/assets/icon.svg" alt="" width={26} height={26} />
          Fleet
        </span>
        <button className="new" aria-keyshortcuts="n" onClick={() => setDialog("ask")}>
          <Plus />
          New mission
        </button>
        <nav>
          {PLACES.map(({ name, href, within, key, Icon }) => (
            <Link key={name} href={href} aria-current={within.test(location) ? "page" : undefined} aria-keyshortcuts={key}>
              <Icon />
              {name}
              {href === "/" && waiting > 0 && <span className="count">{waiting}</span>}
            </Link>
          ))}
        </nav>
        <div className="tools">
          <span className="link" data-link={link} role="status">
            {LINK_WORDS[link]}
          </span>
          <ThemeButton />
          <button className="icon wide-only" aria-label="Keys" title="Keys" aria-keyshortcuts="?" onClick={() => setDialog("keys")}>
            <Keyboard />
          </button>
          <button className="icon" aria-label="Sign out" title="Sign out" onClick={() => signOut.mutate()}>
            <LogOut />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {link === "lost" && (
          <p className="banner" role="alert">
            Fleet does not answer, so this page may be out of date. Trying again. If Fleet has moved to another port, run{" "}
            <code>fleet open</code>.
          </p>
        )}
        <ErrorBoundary resetKeys={[location]} fallbackRender={({ error }) => <Problem error={error as Error} />}>
          {loaded && <Pages />}
        </ErrorBoundary>
      </main>
      {dialog === "ask" && (
        <Dialog title="New mission" onClose={close}>
          <NewMission onDone={close} />
        </Dialog>
      )}
      {dialog === "keys" && (
        <Dialog title="Keys" onClose={close}>
          <KeyList />
        </Dialog>
      )}
    </div>
  );
}
