import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { deliver, land, mergePod, nextTurn, startFleet, toFirstTurn, writeFiles } from "../harness/fleet.ts";

const FORGE_TOKEN = "made-up-forge-token-4f1c";
const MODEL_KEY = "made-up-model-key-77ab";
const UNRELATED = "made-up-deploy-secret-90d2";
const COPIED = "made-up-database-password-c3e5";

let fleet;
beforeAll(async () => {
  fleet = await startFleet({
    env: { GITHUB_TOKEN: FORGE_TOKEN, DEPLOY_SECRET: UNRELATED, FAVOURITE_COLOUR: "green", REGION: "north" },
    config: { passEnv: ["REGION"] },
    up: false,
  });
  fleet.configure((config) => (config.agents.puppet.env = { MODEL_API_KEY: MODEL_KEY }));
  await fleet.up();
});

function addProjectWithEnvFile(name, keys) {
  const repository = fleet.addProject(name, { planGate: false, copy: [".env"], files: { ".gitignore": ".env\n" }, ...keys });
  writeFiles(repository.path, { ".env": `DATABASE_PASSWORD=${COPIED}\n` });
  return repository;
}

async function startPod(project) {
  const captain = await toFirstTurn(fleet, project);
  await captain.must("spawn_agent", { name: "worker", brief: "Connect to the database." });
  return { captain, pod: await fleet.pod(captain.mission, project, "worker").turn() };
}

it("gives agents and setup an allow-listed environment", async () => {
  fleet.addProject("environment", { planGate: false, setup: "env > setup.env", files: { ".gitignore": "setup.env\n" } });
  const { captain, pod } = await startPod("environment");
  const setup = await pod.run("cat setup.env");
  for (const environment of [await captain.run("env"), await pod.run("env"), setup]) {
    expect(environment).toContain("REGION=north");
    expect(environment).not.toMatch(/GITHUB_TOKEN|DEPLOY_SECRET|FAVOURITE_COLOUR|FLEET_NATS|FLEET_REDIS|FLEET_FINGERPRINTS/);
  }
  expect(pod.env.MODEL_API_KEY).toBe(MODEL_KEY);
  expect(setup).not.toContain(MODEL_KEY);
});

it("redacts every known secret from the channel, requests, transcripts, logs and the landed commit", async () => {
  const repository = addProjectWithEnvFile("leaky", { verify: "cat .env; test -f mended.txt" });
  const secrets = [FORGE_TOKEN, MODEL_KEY, COPIED, readFileSync(join(fleet.home, "secrets/token"), "utf8").trim()];
  const slip = (where) => `${where}: ${secrets.join(" and ")}`;
  const { captain, pod } = await startPod("leaky");
  const { mission } = captain;

  expect(await pod.run("cat .env")).toContain(COPIED);
  await pod.must("post", { text: slip("In a post") });
  await pod.say(`In pieces: ${COPIED.slice(0, 9)}`);
  await pod.say(COPIED.slice(9));
  await (
    await pod.startToolCall("cat .env")
  )(slip("In a tool's output"));
  await pod.commit({ "first.txt": "one\n" });
  await pod.must("report", { summary: slip("In a report") });
  await pod.end({ text: slip("In closing") });
  await captain.must("merge_agent", { names: ["worker"] });
  let turn = await nextTurn(fleet, captain, "DATABASE_PASSWORD=");
  await turn.must("dismiss_agent", { name: "worker" });
  turn = await mergePod(fleet, turn, "mended");
  await turn.must("ask_council", { question: slip("In a question") });
  const question = await fleet.show(await fleet.request(mission, "question"));
  await deliver(fleet, turn, { title: `Use ${COPIED}`, body: slip("In a pull request") });
  await land(fleet, mission, "leaky");

  const places = {
    "In a report": JSON.stringify(await fleet.log(mission)),
    "In a question": JSON.stringify(question),
    "In closing": (await fleet.cli("transcript", mission, "worker")).stdout,
    "DATABASE_PASSWORD=": fleet.captain(mission, "leaky").prompts.join("\n"),
    "Use ": repository.remote("log", "--all", "--format=%B"),
  };
  for (const [sign, text] of Object.entries(places)) {
    expect(text).toContain(sign);
    expect(text).toContain("[redacted]");
    for (const secret of secrets) expect(text + fleet.serviceLogs()).not.toContain(secret);
  }
});

it.each([
  ["a file", "file", (pod) => pod.commit({ "config.js": `password = "${COPIED}"\n` })],
  ["a commit message", "message", (pod) => pod.commit({ "config.js": "\n" }, `Use ${MODEL_KEY}`)],
  [
    "a file that a later commit mends",
    "history",
    async (pod) => {
      await pod.commit({ "config.js": `key = "${MODEL_KEY}"\n` });
      await pod.commit({ "config.js": "key = process.env.MODEL_API_KEY\n" });
    },
  ],
])("delivers nothing whose commits hold a secret in %s", async (_, project, mistake) => {
  const repository = addProjectWithEnvFile(project);
  const { captain, pod } = await startPod(project);
  await mistake(pod);
  const results = [
    await pod.call("report", { summary: "Done." }),
    await captain.call("merge_agent", { names: ["worker"] }),
    await captain.call("open_pull_request", { title: "Connect", body: "" }),
  ];
  expect(results.find(({ refused }) => refused)).toMatchObject({ message: expect.stringMatching(/secret/) });
  expect(results.at(-1)).toHaveProperty("refused");
  expect(JSON.stringify(results)).not.toMatch(/made-up/);
  expect(repository.remote("branch", "--format=%(refname:short)")).toBe("main");
});

it("keeps a copied file out of commits, even where the repository does not ignore it", async () => {
  const repository = addProjectWithEnvFile("unignored", { files: { "README.md": "# Sample\n" }, copy: ["local.json"] });
  writeFiles(repository.path, { "local.json": "{}\n" });
  const { captain, pod } = await startPod("unignored");
  await pod.commit({ "feature.txt": "done\n" });
  expect(await pod.run("cat local.json && git ls-files")).toBe("{}\nREADME.md\nfeature.txt");

  await pod.run("git add --force local.json && git commit -qm 'Add the settings'");
  const results = [
    await pod.call("report", { summary: "Done." }),
    await captain.call("merge_agent", { names: ["worker"] }),
    await captain.call("open_pull_request", { title: "Connect", body: "" }),
  ];
  expect(results.find(({ refused }) => refused)).toMatchObject({ message: expect.stringContaining("local.json") });
  expect(repository.remote("branch", "--format=%(refname:short)")).toBe("main");
});
