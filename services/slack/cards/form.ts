import type { types } from "@slack/bolt";
import type { Request, Verdict } from "../../../shared/protocol/request.ts";
import { clip, context, inert, plain, section } from "./blocks.ts";
import { requestHeading } from "./request.ts";

export const FORM = { callback: "decision", block: "text", input: "text" } as const;
const LONGEST_INPUT = 3000;

const WORDS: Record<Verdict, { title: string; label: string; submit: string }> = {
  approved: { title: "Approve with a note", label: "Note", submit: "Approve" },
  rejected: { title: "Reject", label: "Why, and what should change?", submit: "Reject" },
  answered: { title: "Answer", label: "Your answer", submit: "Send" },
};
const RULING = { title: "Rule", label: "Your ruling", submit: "Rule" };

/** The modal that takes a decision's text. `side` starts a ruling from that party's position. */
export function decisionForm(request: Request, verdict: Verdict, side?: string): types.ModalView {
  const { title, label, submit } = request.kind === "ruling" ? RULING : WORDS[verdict];
  const position = request.positions?.findLast(({ project }) => project === side);
  const initial = position && clip(`Follow the position of ${position.project}: ${position.text}`, LONGEST_INPUT);
  return {
    type: "modal",
    callback_id: FORM.callback,
    title: plain(title),
    submit: plain(submit),
    close: plain("Cancel"),
    blocks: [
      section(requestHeading(request)),
      ...(verdict === "rejected" ? [] : [context(`:arrow_right: ${inert(request.effect, 600)}`)]),
      {
        type: "input",
        block_id: FORM.block,
        label: plain(label),
        element: { type: "plain_text_input", action_id: FORM.input, multiline: true, focus_on_load: true, initial_value: initial },
      },
    ],
  };
}
