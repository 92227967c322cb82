import type { Git } from "../../../../shared/git/run.ts";
import { TASKS, writeFiles } from "../samples.ts";
import { FORMATS, formatRuled } from "../story.ts";
import type { FleetTools } from "./tools.ts";

export async function playPod(tools: FleetTools, name: string, git: Git): Promise<void> {
  const task = TASKS[name]!;
  const format = formatRuled(await tools.channel()) ?? "cents";
  const files = task.files(format);
  await writeFiles(git.directory, files);
  await git.exec(["add", "--all"]);
  await git.exec([
    "commit",
    "--message",
    `${task.subject} as ${FORMATS[format].words}`,
    "--message",
    "Written by the demo's scripted agent.",
  ]);
  await tools.call("report", { summary: `Changed ${Object.keys(files).join(" and ")}.` });
}
