import { Server } from "lucide-react";
import type { ReactNode } from "react";
import type { FleetDetail } from "../../shapes.ts";
import { useFeed } from "../data/feed.ts";
import { useLive } from "../data/queries.ts";
import { counted } from "../parts/format.tsx";
import { Pending } from "../parts/notices.tsx";
import { State } from "../parts/state.tsx";
import { SpendChart } from "./spend-chart.tsx";

/** A process that dies, or a lease that runs out, announces nothing. */
const LOOK_MS = 5000;

function Table({ title, columns, rows }: { title: string; columns: string[]; rows: [string, ...ReactNode[]][] }): ReactNode {
  return (
    <section>
      <h2>{title}</h2>
      <div className="card flush sideways" tabIndex={0}>
        <table aria-label={title}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column}>{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([name, ...cells], row) => (
              <tr key={row}>
                <th scope="row">{name}</th>
                {cells.map((cell, index) => (
                  <td key={index} className={cell === 0 ? "muted" : undefined}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function Host({ host: { name, captains, room } }: { host: FleetDetail["hosts"][number] }): ReactNode {
  return (
    <div className="card host" role="group" aria-label={`Host ${name}`}>
      <div className="top">
        <h3>
          <Server />
          {name}
        </h3>
        <State state={room?.draining ? "draining" : "running"} />
      </div>
      <p className="facts">
        <span>{counted(captains, "Captain")}</span>
        <span>{room ? `${counted(room.pods, "Pod")}, and room to run ${Math.max(room.free, 0)} more` : "Takes no Pods"}</span>
      </p>
      {room && <progress aria-label="Pods" value={room.pods} max={room.pods + Math.max(room.free, 0)} />}
    </div>
  );
}

export function FleetPage(): ReactNode {
  const query = useLive<FleetDetail>("/api/console/fleet", ["view.project", "view.sortie", "view.budget"], LOOK_MS);
  const inbox = useFeed((feed) => feed.inbox);
  if (!query.data) return <Pending query={query} />;
  const { hosts, captains, processes, spend } = query.data;
  return (
    <div className="page">
      <h1>Fleet</h1>
      <SpendChart spend={spend} />
      <div className="columns">
        <div>
          <Table
            title="Captains"
            columns={["Project", "Lease", "Holder", "Epoch", "Sorties"]}
            rows={captains.map(({ project, lease, epoch, sorties }) => [
              project,
              <State state={lease ? "held" : sorties > 0 ? "vacant" : "resting"} />,
              lease && <code>{`${lease.host}/${lease.instance}`}</code>,
              epoch,
              sorties,
            ])}
          />
          <Table
            title="Queues"
            columns={["Project", "For the Council", "Turns due", "To merge", "To land", "Invitations"]}
            rows={captains.map(({ project, queues: { turns, merges, landings, invitations } }) => [
              project,
              inbox.filter((item) => item.project === project).length,
              turns,
              merges,
              landings,
              invitations,
            ])}
          />
        </div>
        <div>
          <section>
            <h2>Hosts</h2>
            {hosts.map((host) => (
              <Host key={host.name} host={host} />
            ))}
          </section>
          {processes.length > 0 && (
            <Table
              title="Processes on this host"
              columns={["Service", "State", "Pid", "Restarts"]}
              rows={processes.map(({ service, state, pid, restarts, problem }) => [
                service,
                <span title={problem}>
                  <State state={state} />
                </span>,
                pid,
                restarts,
              ])}
            />
          )}
        </div>
      </div>
    </div>
  );
}
