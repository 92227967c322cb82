import { setImmediate } from "node:timers/promises";
import type { Conversation } from "../../shared/agent/conversation.ts";
import type { AgentHost } from "../../shared/agent/host.ts";
import { POD_TOOLS } from "../../shared/protocol/tools.ts";
import type { Site } from "./checkout/site.ts";
import type { Siblings } from "./siblings.ts";
import type { Slot } from "./slots.ts";
import type { PodTools } from "./tools.ts";

/** The conversation of each slot. A spare's is opened before it has a Pod, so it looks up who it is when it needs to. */
export class Conversations {
  private readonly open = new Map<Slot, Conversation>();

  constructor(
    private readonly agents: AgentHost,
    private readonly tools: PodTools,
    private readonly siblings: Siblings,
  ) {}

  /** The slot must have passed `setup`, and have its mission's siblings provided. */
  of(site: Site, mission: string): Conversation {
    const { slot } = site;
    const conversation =
      this.open.get(slot) ??
      this.agents.open({
        key: site.key,
        mission,
        project: slot.project,
        get author() {
          return { role: "pod" as const, name: slot.pod?.name ?? slot.id };
        },
        get transcript() {
          return slot.pod?.id ?? slot.id;
        },
        get agent() {
          return slot.pod?.agent;
        },
        workplace: { ...site.workplace, readable: [this.siblings.folderOf(mission)] },
        tools: POD_TOOLS,
        call: (tool, input) => this.tools.call(site, tool, input),
      });
    this.open.set(slot, conversation);
    return conversation;
  }

  /** Starts the agent ahead of its prompt, and resolves when other work can go on beside that. */
  async warm(site: Site, mission: string, signal: AbortSignal): Promise<void> {
    await this.siblings.provide(mission, []);
    signal.throwIfAborted();
    this.of(site, mission).warm();
    await setImmediate();
  }

  reportTo(slot: Slot, captain: string): void {
    this.tools.captains.set(slot, captain);
  }

  async interrupt(slot: Slot): Promise<void> {
    await this.open.get(slot)?.interrupt();
  }

  async close(slot: Slot): Promise<void> {
    const conversation = this.open.get(slot);
    this.open.delete(slot);
    await conversation?.close();
  }
}
