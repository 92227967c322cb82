import { isRefusal, type Refusal } from "../../shared/protocol/refusal.ts";
import type { Runtime } from "../../shared/runtime/service.ts";
import { Arbitrations } from "./arbitration/arbitrations.ts";
import { sweepArchivedMissions } from "./archived.ts";
import { Budgets } from "./budget/budgets.ts";
import { decide, isMissionBudget, use, waive } from "./request/decide.ts";
import { Requests } from "./request/requests.ts";

const done = async (work: Promise<unknown>): Promise<Record<string, never> | Refusal> => {
  const result = await work;
  return isRefusal(result) ? result : {};
};

export async function serveCouncil(runtime: Pick<Runtime, "bus" | "config" | "instance">): Promise<void> {
  const { bus, config } = runtime;
  // A request's ledger waits on its budget's or arbitration's. They never wait on it in their own turn, which would deadlock.
  const requests: Requests = new Requests(bus, async (request) => {
    if (request.kind === "ruling") await arbitrations.conclude(request);
    if (isMissionBudget(request) && request.state === "approved") await budgets.renew(request.mission, request.id);
  });
  const arbitrations = new Arbitrations(runtime, (request) => requests.raise(request));
  const budgets = new Budgets(runtime, requests);
  const rebuilders: Record<string, (key: string) => Promise<unknown>> = {
    request: (id) => requests.ledgers.load(id),
    inbox: (id) => requests.rebuildInbox(id),
    arbitration: (id) => arbitrations.ledgers.load(id),
    budget: (id) => budgets.ledgers.load(id),
  };

  await bus.calls.serve("council", runtime.instance, {
    raise: (request) => done(requests.raise(request)),
    decide: async (command) => (await requests.ledgers.run(command.id, (state) => decide(state, command, config())))!,
    waive: (command) => done(requests.ledgers.run(command.id, (state) => waive(state, command, config()))),
    lapse: ({ id, reason }) => done(requests.lapse(id, reason)),
    use: (command) => done(requests.ledgers.run(command.id, (state) => use(state, command))),
    spend: (command) => done(budgets.spend(command)),
    openArbitration: (command) => arbitrations.open(command),
    statePosition: (command) => arbitrations.statePosition(command),
    rebuild: async ({ view, key }) => (await rebuilders[view]?.(key), {}),
  });
  await Promise.all([requests.start(), arbitrations.start(), budgets.start(), sweepArchivedMissions(bus, requests, arbitrations)]);
}
