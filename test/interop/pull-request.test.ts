// From a mention to a pull request, with a real agent as both Captain and Pod. The model, Slack and GitHub are stand-ins.
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { git, Repository, startFleet, waitFor } from "../harness/fleet.ts";
import { startGitHub } from "../harness/github.ts";
import { LEAD, startSlack } from "../harness/slack.ts";
import { AGENTS, installerEnv, ROOT, shareInstalls, startModel } from "./model.ts";

const PATIENCE_MS = 500_000;
const BRIEF = "Write health.js, which says that all is well.";
const write = (answer) => `echo 'export const health = () => "${answer}";' > health.js && git add -A && git commit -m "Answer ${answer}"`;

/** The Pod's first attempt is wrong, so that only a `verify` that really runs gets the right one delivered. */
const POD = [
  { shell: write("down") },
  { tool: "report", input: { summary: "Written." } },
  { shell: write("ok") },
  { tool: "report", input: { summary: "Mended." } },
];
const MERGE = { tool: "merge_agent", input: { names: ["health"] } };
const CAPTAIN = [
  { tool: "propose_plan", input: { plan: "One Pod writes the health check." } },
  { tool: "spawn_agent", input: { name: "health", brief: BRIEF } },
  MERGE,
  { tool: "message_agent", input: { name: "health", text: "It must answer ok." }, after: "health is down" },
  MERGE,
  { tool: "open_pull_request", input: { title: "Add a health check", body: "Adds `health()`." } },
];

function script({ told, results, midTurn }) {
  const done = results.filter((result) => !/refused\\*":/.test(result)).length;
  const rest = { say: "I will wait." };
  if (!told.includes("propose_plan")) return (midTurn && done % 2 === 0 ? rest : POD[done]) ?? rest;
  const step = CAPTAIN[done];
  return midTurn || !step || !told.includes(step.after ?? "") ? rest : step;
}

const CHECK = `node --input-type=module -e 'import { health } from "./health.js"; if (health() !== "ok") throw new Error("health is " + health())'`;
let fleet, slack, github;

beforeAll(async () => {
  [slack, github] = await Promise.all([startSlack(), startGitHub()]);
  fleet = await startFleet({
    up: false,
    env: { ...installerEnv(), ...slack.env, GITHUB_TOKEN: github.token },
    config: { council: [LEAD], slack: { apiUrl: slack.apiUrl }, github: { apiUrl: github.apiUrl } },
  });
  shareInstalls(fleet.home);
  await fleet.up();
  await slack.connected();
});
afterAll(async () => {
  await fleet.stop();
  await Promise.all([slack.close(), github.close()]);
});

async function deliver(agent, project, folder, keys) {
  const model = await startModel(agent, script);
  onTestFinished(() => model.close());
  const hosted = await github.createRepository(`acme/${project}`, folder);
  fleet.configure((config) => (config.agents[agent] = { env: model.env }));
  fleet.addProject(project, { source: `acme/${project}`, agent, ...keys });

  const thread = await slack.mention({ user: LEAD, text: `in ${project}: add a health check` });
  const { mission } = await waitFor("the plan", async () => (await fleet.inbox()).find((each) => each.project === project), PATIENCE_MS);
  fleet.asked.push(mission);
  await slack.click({ user: LEAD, on: await slack.posted(thread, "One Pod writes the health check."), button: "Approve" });
  const sealed = async () => (await fleet.round(mission, project)).state === "sealed";
  await waitFor("the round to be sealed", sealed, PATIENCE_MS);

  const { head, pullRequest } = await fleet.round(mission, project);
  expect(hosted.pulls).toMatchObject([{ title: "Add a health check", head, state: "open" }]);
  expect(hosted.git("diff", "--name-only", "main", head)).toBe("health.js");
  expect(hosted.git("show", `${head}:health.js`)).toContain('"ok"');
  await slack.posted(thread, (message) => JSON.stringify(message).includes(pullRequest.url));
}

it("claude delivers a pull request to a clone of this repository", async () => {
  const clone = join(fleet.root, "clone");
  git(fleet.root, "clone", "-q", ROOT, clone);
  git(clone, "checkout", "-q", "-B", "main");
  await deliver("claude", "fleet-itself", clone, {
    setup: "npm ci --ignore-scripts --prefer-offline --no-audit",
    verify: `${CHECK} && npx eslint health.js && npx vitest run --project unit shared/agent/permission-rules`,
  });
});

it.each(AGENTS.filter((agent) => agent !== "claude"))("%s delivers a pull request", async (agent) => {
  const { path } = new Repository(join(fleet.root, agent), { files: { "package.json": '{ "type": "module" }\n' } });
  await deliver(agent, `with-${agent}`, path, { verify: CHECK });
});
