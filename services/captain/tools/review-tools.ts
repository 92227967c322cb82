import { sameName } from "../../../shared/protocol/names.ts";
import { refuse } from "../../../shared/protocol/refusal.ts";
import type { Round } from "../../../shared/protocol/sortie.ts";
import type { CAPTAIN_TOOLS } from "../../../shared/protocol/tools.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import { pullOf } from "../rules/deliveries.ts";
import { hasOpenPull, roundOf } from "../rules/lookup.ts";
import type { Caller, Handlers } from "./shared-tools.ts";

/** The open pull requests that a call may mean, latest first. */
const candidates = ({ captain, mission }: Caller, number: number | undefined): Round[] =>
  captain
    .sortie(mission)
    .rounds.filter((round) => hasOpenPull(round) && (number === undefined || round.number === number))
    .toReversed();

export const REVIEW_HANDLERS: Handlers<Pick<typeof CAPTAIN_TOOLS, "reply_to_review" | "rerun_check">> = {
  async reply_to_review(caller, { feedback: written, text, round: number }) {
    const { forge } = await caller.captain.repository();
    const id = written.replace(/^\[|\]$/g, "");
    for (const round of candidates(caller, number)) {
      const { feedback } = await forge.look(pullOf(round));
      if (!feedback.some((each) => each.id === id || each.comments.some((comment) => comment.id === id))) continue;
      await forge.comment(pullOf(round), `reply-${digest(`${id} ${text}`)}`, text, id);
      return { status: "replied" };
    }
    return refuse("unknown-feedback", `No open pull request of this sortie has feedback "${id}". Use an id from the prompt.`);
  },

  async rerun_check(caller, { name, round: number }) {
    const { captain, mission } = caller;
    const { forge } = await captain.repository();
    return captain.onBranch(mission, async () => {
      for (const round of candidates(caller, number)) {
        const { checks, head } = await forge.look(pullOf(round));
        const check = checks.find((each) => each.state === "failed" && sameName(each.name, name));
        if (!check) continue;
        const key = `rerun:${head}:${check.name}`;
        if (round.noticed.includes(key))
          return refuse("already-rerun", `"${check.name}" has been run again once at this commit. Mend the cause, or call ask_council.`);
        const refusal = await forge.rerun(check);
        if (refusal) return refusal;
        await captain.decide(mission, (draft) => draft.firstTime(roundOf(draft.sortie, round.number), key));
        return { status: "rerun", next: "If it fails again, you will be prompted." };
      }
      return refuse("unknown-check", `No open pull request of this sortie has a failed check "${name}".`);
    });
  },
};
