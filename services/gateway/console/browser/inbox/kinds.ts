import { CircleHelp, ClipboardList, Coins, GitMerge, KeyRound, type LucideIcon, MailPlus, Scale } from "lucide-react";
import type { RequestKind } from "../../../../../shared/protocol/request.ts";

/** `approve` is the button's label. A kind without one takes an answer in words. */
export const KINDS: Record<RequestKind, { name: string; Icon: LucideIcon; approve?: string }> = {
  plan: { name: "Plan", Icon: ClipboardList, approve: "Approve plan" },
  merge: { name: "Merge", Icon: GitMerge, approve: "Approve and land" },
  invitation: { name: "Invitation", Icon: MailPlus, approve: "Accept" },
  permission: { name: "Permission", Icon: KeyRound, approve: "Allow" },
  budget: { name: "Budget", Icon: Coins, approve: "Approve" },
  question: { name: "Question", Icon: CircleHelp },
  ruling: { name: "Ruling", Icon: Scale },
};
