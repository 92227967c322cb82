import type { Entry } from "../../../shared/protocol/entry.ts";
import type { Request, Verdict } from "../../../shared/protocol/request.ts";
import type { MissionStatus } from "../../../shared/protocol/status.ts";
import type { Output, Style } from "../terminal/output.ts";
import { indent } from "../terminal/text.ts";

const SPEAKER_WIDTH = 24;
const STYLES: Partial<Record<Entry["kind"], Style>> = { failure: "red", delivery: "green", ended: "green", progress: "dim" };
/** These are instructions to agents, or are shown with their request. */
const UNTOLD: Entry["kind"][] = ["plan", "decision", "ruling", "arbitration", "notice"];

function speakerOf({ author: { role, name }, project }: Entry): string {
  if (role === "captain") return `${name} Captain (scripted)`;
  if (role === "pod") return `Pod ${name} (scripted)`;
  return role === "operator" ? `Fleet${project ? `, in ${project}` : ""}` : "You";
}

/** The first paragraph, without addresses in the temporary folder. */
const gistOf = ({ text }: Entry): string => text.split("\n\n", 1)[0]!.replace(/:? file:\/\/\S+/g, "");

/** Tells the demo's story in the terminal. Under `--json` it is silent. */
export class Narrator {
  constructor(private readonly out: Output) {}

  say(text = "", style?: Style): void {
    if (!this.out.json) this.out.line(text, style);
  }

  introduce(sandbox: boolean, automatic: boolean): void {
    this.say("Fleet demo: one feature across two sample repositories, api and web", "bold");
    this.say("The agents are scripted: they call no model and need no account.");
    this.say("The services and git are real, and each merge must pass the sample's own tests.");
    if (!sandbox) this.say("There is no sandbox on this machine, so the script runs without one. `fleet doctor` says more.");
    this.say(`You are the Council, which decides. ${automatic ? "The demo answers for you." : "Ctrl-C ends the demo."}\n`);
  }

  tell(entry: Entry): void {
    if (UNTOLD.includes(entry.kind)) return;
    const to = entry.kind === "brief" ? `To ${entry.to?.split("/").at(-1)}: ` : "";
    const text = indent(to + gistOf(entry), " ".repeat(SPEAKER_WIDTH)).trimStart();
    this.say(speakerOf(entry).padEnd(SPEAKER_WIDTH) + text, STYLES[entry.kind]);
  }

  present({ kind, project, body, positions = [], merge, effect }: Request): void {
    const heading =
      kind === "ruling"
        ? "The Captains went to arbitration and still disagree"
        : merge
          ? `Land pull request #${merge.number} in ${project}?`
          : `The ${kind} for ${project}`;
    const statements = positions.map((each) => `${each.project} ${each.stance}s: ${each.text}`);
    this.say(`\n${heading}`, "yellow");
    this.say(indent(merge ? merge.diffstat.replace(/^ /gm, "") : [body, ...statements].join("\n")));
    this.say(indent(effect), "dim");
  }

  confirm(verdict: Verdict, text: string, automatic: boolean): void {
    this.say(`  ${automatic ? "For you, the demo" : "You"} ${verdict === "answered" ? `ruled: ${text}` : `${verdict} this.`}\n`, "bold");
  }

  conclude({ state }: MissionStatus, histories: Record<string, string[]>): void {
    if (state !== "landed") return this.say("That work stops here. A real Captain would read your reason and revise; the script cannot.");
    this.say("\nBoth pull requests have landed, api first.", "bold");
    for (const [project, history] of Object.entries(histories)) this.say(`  ${project} main: ${history[0]}`);
    this.say("\nThe demo leaves nothing behind. To use Fleet on your own code, run `fleet init` in a repository.");
  }
}
