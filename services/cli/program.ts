import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import type { Context } from "./context.ts";
import { inert } from "./terminal/text.ts";

// A command's code is loaded when it runs, so that none pays for another's libraries.
const up = () => import("./commands/up.ts");
const start = () => import("./commands/start.ts");
const processes = () => import("./commands/processes.ts");
const missions = () => import("./commands/missions.ts");
const requests = () => import("./commands/requests.ts");
const cluster = () => import("./commands/cluster.ts");
const backups = () => import("./commands/backups.ts");
const tokens = () => import("./commands/tokens.ts");

/** A text may start with a dash, as a Markdown list does. A word that could be an option is still taken for a mistyped one. */
function takeText(command: Command): Command {
  return command.allowUnknownOption().hook("preAction", ({ args }) => {
    const option = process.argv.includes("--") ? undefined : args.find((word) => /^--?[a-z][\w-]*(=|$)/i.test(word));
    if (option) command.error(`error: unknown option '${option}'. If it is part of the text, put the text in quotes or after --.`);
  });
}

type Define = (usage: string, description: string, example: string, parent?: Command) => Command;

function defineAsking(define: Define, context: Context): void {
  define("ask <text...>", "Start a mission, or follow one up", 'fleet ask --project api "Add a health endpoint"')
    .option("-p, --project <name>", "the project; by default the one that the text names, or the repository you stand in")
    .option("-m, --mission <id>", "follow up this mission")
    .option("--skip-plan", "approve the plan in advance, on the record")
    .option("-d, --detach", "in a terminal: return at once instead of following the mission")
    .action(async (text: string[], options: object) => (await import("./commands/ask.ts")).ask(context, text.join(" "), options));
  define("post <text...>", "Post to a mission, or to a project's address", 'fleet post --mission m3f2 --to api "Keep the old route"')
    .option("-m, --mission <id>", "the mission; with --project, the mission that the project is invited to")
    .option("-p, --project <name>", "post to this project's address")
    .option("--to <name>", "who to wake: a project, a Pod or a specialist")
    .action(async (text: string[], options: object) => (await missions()).post(context, text.join(" "), options));
  define("stop <mission>", "Interrupt a mission's agents", "fleet stop m3f2 --pod routes")
    .option("--pod <name>", "only this Pod")
    .action(async (mission: string, options: object) => (await missions()).act(context, "stop", mission, options));
  define("archive <mission>", "Archive a mission's sorties and Pods", "fleet archive m3f2")
    .option("-p, --project <name>", "only this project's sortie")
    .action(async (mission: string, options: object) => (await missions()).act(context, "archive", mission, options));
  define("join <mission>", "Become a member of a mission", "fleet join m3f2").action(async (mission: string) =>
    (await missions()).act(context, "join", mission),
  );
  define("leave <mission>", "Leave a mission, which goes on", "fleet leave m3f2").action(async (mission: string) =>
    (await missions()).act(context, "leave", mission),
  );
}

function defineDeciding(define: Define, context: Context): void {
  define("inbox", "List the requests that wait on the Council", "fleet inbox").action(async () => (await requests()).inbox(context));
  define("show <id>", "Print a request in full", "fleet show r81c").action(async (id: string) => (await requests()).show(context, id));
  define("approve <id>", "Approve a request", 'fleet approve r81c --note "Keep it small"')
    .option("--note <text>", "a note for the Captain")
    .action(async (id: string, { note }: { note?: string }) => (await requests()).decide(context, id, "approved", note));
  define("reject <id>", "Reject a request", 'fleet reject r81c --reason "Use the existing router"')
    .requiredOption("--reason <text>", "why; the Captain is told")
    .action(async (id: string, { reason }: { reason: string }) => (await requests()).decide(context, id, "rejected", reason));
  define("answer <id> <text...>", "Answer a question, or give a ruling", 'fleet answer r81c "Use ISO dates"').action(
    async (id: string, text: string[]) => (await requests()).decide(context, id, "answered", text.join(" ")),
  );
  define("audit [mission]", "List every request, decision and use", "fleet audit").action(async (mission?: string) =>
    (await requests()).audit(context, mission),
  );
}

function defineLooking(define: Define, context: Context): void {
  define("open [mission]", "Open the web console, signed in", "fleet open m3f2")
    .option("--print", "only print the one-time link")
    .action(async (mission: string | undefined, options: object) => (await import("./commands/open.ts")).open(context, mission, options));
  define("status [mission]", "Show a mission, or the whole fleet", "fleet status m3f2")
    .option("--limit <count>", "without a mission: how many to list, 20 by default")
    .action(async (mission: string | undefined, options: object) =>
      (await import("./commands/status.ts")).status(context, mission, options),
    );
  define("log [mission]", "Print a mission's channel", "fleet log m3f2 --follow")
    .option("-f, --follow", "go on with each new entry")
    .option("-p, --project <name>", "this project's address channel instead")
    .option("--arbitration <id>", "this arbitration's channel instead")
    .action(async (mission: string | undefined, options: object) => (await missions()).log(context, mission, options));
  define("transcript <mission> [agent]", "Print what an agent was told and did; by default the Captain", "fleet transcript m3f2 routes")
    .option("-f, --follow", "go on with each new line")
    .action(async (mission: string, agent: string | undefined, options: object) =>
      (await missions()).transcript(context, mission, { agent, ...options }),
    );
  define("diff <mission>", "Print the patch of a mission's active rounds", "fleet diff m3f2 --pod routes")
    .option("-p, --project <name>", "only this project's")
    .option("--round <number>", "another round's")
    .option("--pod <name>", "one Pod's")
    .action(async (mission: string, options: object) => (await missions()).diff(context, mission, options));
}

function defineRunning(define: Define, context: Context, program: Command): void {
  define("up", "Start Fleet", "fleet up --detach")
    .option("-d, --detach", "run in the background, and return once every service is ready")
    .action(async (options: object) => (await up()).up(context, options));
  define("start", "Start Fleet in this terminal; with no project yet, say what to do next", "fleet start").action(async () =>
    (await start()).start(context),
  );
  program.command("supervise", { hidden: true }).action(async () => (await up()).superviseDetached(context));
  define("down", "Stop Fleet", "fleet down").action(async () => (await processes()).down(context));
  define("ps", "List Fleet's processes", "fleet ps").action(async () => (await processes()).ps(context));
  define("gc", "List checkouts that were kept because they hold work", "fleet gc --remove")
    .option("--remove", "save each to a ref, then remove it")
    .action(async (options: object) => (await missions()).gc(context, options));
}

function defineOperating(define: Define, context: Context, program: Command): void {
  define("run <service>", "Run one service against an outside NATS and Redis", "fleet run pod").action(async (service: string) =>
    (await import("./commands/run.ts")).runAlone(context, service),
  );
  define("drain", "Place no more Pods on this host", "fleet drain --wait")
    .option("--wait", "return when its last Pod has been retired")
    .option("--undo", "take Pods again")
    .action(async (options: object) => (await import("./commands/drain.ts")).drain(context, options));
  const outside = program.command("cluster").description("Print what an outside NATS cluster and Fleet's services need");
  define("config", "Print the NATS accounts and permissions to install", "fleet cluster config > fleet.conf", outside).action(async () =>
    (await cluster()).config(context),
  );
  define("login <service>", "Print a service's secrets, as an environment file", "fleet cluster login pod > pod.env", outside).action(
    async (service: string) => (await cluster()).login(context, service),
  );
  define("guest <name>", "Add an outside agent's login to those accounts, and print it", "fleet cluster guest reviewer", outside)
    .option("--remove", "take it out instead")
    .action(async (name: string, options: object) => (await cluster()).guest(context, name, options));
  define("backup <file>", "Write the home to an archive, while Fleet is down", "fleet backup fleet.tar.gz").action(async (file: string) =>
    (await backups()).backup(context, file),
  );
  define("restore <file>", "Fill an empty home from an archive", "fleet restore fleet.tar.gz").action(async (file: string) =>
    (await backups()).restore(context, file),
  );
}

function defineSettingUp(define: Define, context: Context, program: Command): void {
  define("init", "Add the repository you stand in, with suggested settings", 'fleet init --yes --verify "make check"')
    .option("-y, --yes", "take the suggestions without asking")
    .option("--name <name>", "the project's name")
    .option("--base <branch>", "the branch that work lands on")
    .option("--setup <command>", "what prepares a new checkout; empty for none")
    .option("--verify <command>", "what must pass before a merge; empty for none")
    .option("--agent <name>", "the coding agent")
    .action(async (options: object) => (await import("./commands/init.ts")).init(context, options));
  const project = program.command("project").description("Add a project");
  define("add <source>", "Add a repository to fleet.yaml, by path, URL or owner/repo", "fleet project add ~/src/api --name api", project)
    .option("--name <name>", "the project's name; by default the repository's")
    .action(async (source: string, { name }: { name?: string }) => (await import("./commands/project.ts")).add(context, source, name));
  const token = program.command("token").description("Manage outside agents' NATS logins");
  define("create <name>", "Make a login for an outside agent", "fleet token create reviewer --json", token).action(async (name: string) =>
    (await tokens()).create(context, name),
  );
  define("list", "List the logins", "fleet token list", token).action(async () => (await tokens()).list(context));
  define("revoke <name>", "End a login and its connections", "fleet token revoke reviewer", token).action(async (name: string) =>
    (await tokens()).revoke(context, name),
  );
  define("doctor", "Check the machine, the agents, the projects and Slack, and name each fix", "fleet doctor").action(async () =>
    (await import("./commands/doctor.ts")).doctor(context),
  );
  define("mcp", "Serve the Operator to a coding agent, as an MCP server on stdio", "claude mcp add fleet -- fleet mcp").action(async () =>
    (await import("./commands/mcp.ts")).mcp(context, manifest.version),
  );
  define("demo", "Run a whole mission on sample repositories, with a scripted agent", "fleet demo --yes")
    .option("-y, --yes", "approve for you, run to the end and exit")
    .action(async (options: object) => (await start()).demo(context, options));
}

export function buildProgram(context: Context): Command {
  const program = new Command("fleet")
    .description("Ask for work; coding agents deliver one pull request per feature per repository. Any id can be shortened.")
    .version(manifest.version)
    .option("--json", "print JSON")
    .on("option:json", () => (context.out.json = true))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(inert(text)) })
    .showHelpAfterError("Add --help to see how it is used.")
    .addHelpText("after", '\nExamples:\n  fleet init\n  fleet up --detach\n  fleet ask "Add a health endpoint"\n  fleet help ask');
  const define: Define = (usage, description, example, parent = program) => {
    const command = parent.command(usage).description(description).addHelpText("after", `\nExample:\n  ${example}`);
    return usage.includes("<text...>") ? takeText(command) : command;
  };

  const groups = {
    "Ask:": defineAsking,
    "Decide:": defineDeciding,
    "Look:": defineLooking,
    "Run:": defineRunning,
    "Set up:": defineSettingUp,
    "Operate:": defineOperating,
  };
  for (const [heading, defineGroup] of Object.entries(groups)) defineGroup(define, context, program.commandsGroup(heading));
  return program;
}
