import type { Bus } from "../../../shared/bus/bus.ts";
import { Ledgers } from "../../../shared/bus/ledger.ts";
import { InboxItem, type NewRequest, type Request } from "../../../shared/protocol/request.ts";
import { VIEWS } from "../../../shared/protocol/views.ts";
import { lapse, raise } from "./decide.ts";
import { evolve, RequestEvent, RequestState } from "./evolve.ts";

/** The requests' ledgers, and the inbox that lists the open ones. */
export class Requests {
  readonly ledgers: Ledgers<RequestState, RequestEvent>;

  /** `onClosed` runs before the request's view changes, and inside its ledger's turn: it must not use that ledger. */
  constructor(
    private readonly bus: Bus,
    onClosed: (request: Request) => Promise<void>,
  ) {
    this.ledgers = new Ledgers(bus, {
      view: { ...VIEWS.request, schema: RequestState },
      event: RequestEvent,
      evolve,
      settle: async (request, before) => {
        if (request.state === "open" || (before && before.state !== "open")) return;
        await this.file(request);
        await onClosed(request);
      },
      publish: async (request) => {
        if (request.state === "open") await this.file(request);
      },
    });
  }

  async start(): Promise<void> {
    await this.ledgers.recover();
    // A slow instance can list a request just after another has closed it.
    await this.bus.views.consume("council-inbox", VIEWS.inbox, async ({ id }) => {
      if ((await this.ledgers.latest(id))?.state !== "open") await this.bus.views.remove(VIEWS.inbox, id);
    });
  }

  async raise(request: NewRequest): Promise<void> {
    await this.ledgers.run(request.id, (state) => raise(state, request));
  }

  async lapse(id: string, reason: string): Promise<void> {
    await this.ledgers.run(id, (state) => lapse(state, reason));
  }

  async rebuildInbox(id: string): Promise<void> {
    const request = await this.ledgers.load(id);
    await (request ? this.file(request) : this.bus.views.remove(VIEWS.inbox, id));
  }

  private async file(request: Request): Promise<void> {
    if (request.state !== "open") return this.bus.views.remove(VIEWS.inbox, request.id);
    await this.bus.views.save(VIEWS.inbox, request.id, { state: InboxItem.parse(request), seq: 0, revision: 0 });
  }
}
