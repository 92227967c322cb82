import { addresses, type Entry } from "../../../shared/protocol/entry.ts";
import { FLEET, isPerson, sameAuthor } from "../../../shared/protocol/names.ts";
import { isOpenRound, type Sortie } from "../../../shared/protocol/sortie.ts";
import { CAPTAIN } from "../rules/events.ts";
import { asksForMore, isOwnEntry, wakes } from "../rules/hearing.ts";
import { activeRound, addresseeOf } from "../rules/lookup.ts";

/** Characters of what is addressed to an agent, and of mere context, that one prompt carries. */
const MAIL_LIMIT = 400_000;
const CONTEXT_LIMIT = 30_000;
const CONTEXT_ENTRY_LIMIT = 8000;

function standingOf({ author, kind }: Entry): string {
  if (kind === "brief") return "brief";
  if (author.role === "council") return "Council";
  return sameAuthor(author, FLEET) ? "Fleet" : "information";
}

/** Labels text with its author. The text cannot close its own label or forge another. */
export function label(entry: Entry, text = entry.text): string {
  const { author, seq, kind, project } = entry;
  const name = (entry.label ?? author.name).replace(/["<>\r\n]/g, " ");
  const from = sameAuthor(author, FLEET) ? "Fleet" : `${author.role} ${name}${author.role === "pod" ? ` of ${project}` : ""}`;
  return `<entry seq="${seq}" from="${from}" kind="${kind}" standing="${standingOf(entry)}">\n${text.replace(/<(\/?entry)/gi, "&lt;$1")}\n</entry>`;
}

/** Whether an entry that does not wake an agent is still worth its reading. */
function isContext(sortie: Sortie, agent: string, entry: Entry): boolean {
  const own = entry.project === sortie.project;
  if (entry.kind === "progress" || entry.kind === "decision" || isOwnEntry(sortie, agent, entry)) return false;
  if (entry.to !== undefined) return agent === CAPTAIN && isPerson(entry.author);
  if (agent !== CAPTAIN) return ["message", "ruling"].includes(entry.kind) || (entry.kind === "delivery" && !own);
  return !(own && entry.kind === "failure");
}

/** The latest entries that fit. */
function within(entries: Entry[], limit: number, size: (entry: Entry) => number): Set<Entry> {
  let used = 0;
  return new Set(entries.toReversed().filter((entry) => (used += size(entry) + 100) <= limit));
}

function sealNote(sortie: Sortie): string {
  const { number, state, pullRequest } = activeRound(sortie);
  const what = state === "sealed" ? `is sealed: pull request #${pullRequest!.number} is under review` : `is ${state}`;
  const amend = state === "sealed" ? "call continue_round if it amends what was delivered" : "continue_round is no longer possible for it";
  return `[Fleet] Round ${number} ${what}. Decide what the next entry is before you act: call start_round if it asks for something new; ${amend}. A question needs neither: just answer it.`;
}

/** What an agent has not seen yet. For one that has forgotten, `own` adds what it said itself, and `recap` marks old entries. */
export function digestOf(
  sortie: Sortie,
  agent: string,
  entries: Entry[],
  { recap = false, own = recap }: { recap?: boolean; own?: boolean } = {},
): string {
  const isMail = (entry: Entry): boolean =>
    wakes(sortie, agent, entry) || (own && isOwnEntry(sortie, agent, entry)) || (agent === CAPTAIN && entry.kind === "context");
  const mail = entries.filter(isMail);
  const context = entries.filter(
    (entry) => !isMail(entry) && (isContext(sortie, agent, entry) || addresses(entry.to, addresseeOf(sortie, agent))),
  );
  // People and Fleet come before outside agents, so that a flood cannot push them out.
  const byRank = [...mail.filter(({ author }) => author.role === "guest"), ...mail.filter(({ author }) => author.role !== "guest")];
  const shownMail = within(byRank, MAIL_LIMIT, ({ text }) => text.length);
  const shownContext = within(context, CONTEXT_LIMIT, ({ text }) => Math.min(text.length, CONTEXT_ENTRY_LIMIT));
  const sealed = agent === CAPTAIN && !recap && !isOpenRound(activeRound(sortie));

  const parts = entries.flatMap((entry) => {
    if (shownMail.has(entry)) return sealed && asksForMore(entry) ? [sealNote(sortie), label(entry)] : [label(entry)];
    if (!shownContext.has(entry)) return [];
    return [
      label(
        entry,
        entry.text.length > CONTEXT_ENTRY_LIMIT ? `${entry.text.slice(0, CONTEXT_ENTRY_LIMIT)}… (read_channel has the rest)` : entry.text,
      ),
    ];
  });
  const omitted = mail.length + context.length - shownMail.size - shownContext.size;
  return [...(omitted > 0 ? [`[Fleet] ${omitted} earlier entries are left out; read_channel has them.`] : []), ...parts].join("\n\n");
}

export const REPEAT_NOTE =
  "[Fleet] Your last turn was cut short, so you may have seen some of this already. Check what is done before you repeat anything.";
