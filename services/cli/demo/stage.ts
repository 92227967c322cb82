import { delimiter, dirname, join } from "node:path";
import { quote } from "shell-quote";
import { stringify } from "yaml";
import { Git } from "../../../shared/git/run.ts";
import type { Context } from "../context.ts";
import { SAMPLES, writeFiles } from "./samples.ts";

/** Nothing of the person's own fleet, Slack or GitHub reaches the demo's. */
export const demoEnvironment = (folder: string, { PATH, LANG }: NodeJS.ProcessEnv): NodeJS.ProcessEnv => ({
  PATH: [PATH, dirname(process.execPath)].join(delimiter),
  LANG,
  HOME: join(folder, "user"),
});

export const sampleOf = ({ home, env }: Context, project: string): Git => new Git(join(home.root, "..", "samples", project), env);

/** Makes the sample repositories, and a fleet.yaml that gives them to the scripted agent. */
export async function setStage(context: Context, sandbox: boolean): Promise<void> {
  const projects = Object.entries(SAMPLES).map(async ([name, { description, files }]) => {
    const git = sampleOf(context, name);
    await writeFiles(git.directory, files);
    await git.exec(["init", "--initial-branch=main"]);
    await git.exec(["add", "--all"]);
    await git.exec(["commit", "--message", description]);
    return [name, { source: git.directory, description, verify: quote([process.execPath, "--test"]) }] as const;
  });
  const config = {
    agent: "scripted",
    agents: { scripted: { command: process.execPath, args: [join(context.installDir, "scripted-agent.mjs")] } },
    sandbox,
    projects: Object.fromEntries(await Promise.all(projects)),
  };
  await writeFiles(context.home.root, { "fleet.yaml": stringify(config) });
}
