import type { ConversationSpec } from "./conversation.ts";

/** What a log line says about whose conversation it concerns. */
export const idsOf = ({ mission, project, transcript }: ConversationSpec): object => ({ mission, project, agent: transcript });
