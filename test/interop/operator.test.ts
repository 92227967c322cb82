import { existsSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { install } from "../../shared/agent/profiles/install.ts";
import { profileOf } from "../../shared/agent/profiles/profile.ts";
import { ProcessTree } from "../../shared/agent/sandbox/process-tree.ts";
import { Session } from "../../shared/agent/session.ts";
import { Config } from "../../shared/protocol/config.ts";
import { Home } from "../../shared/runtime/home.ts";
import { startFleet } from "../harness/fleet.ts";
import { installerEnv, shareInstalls, startModel } from "./model.ts";

it("a person's own Claude Code asks the Operator through `fleet mcp`, and reads the Captain's answer", async () => {
  const fleet = await startFleet();
  fleet.addProject("api");
  fleet.agents({ role: "captain" }).auto((turn) => turn.must("finish", { answer: "It listens on port 8080." }));

  const model = await startModel("claude", ({ results }) => {
    if (results.length === 0) return { tool: "ask", input: { text: "in api: which port does it use?" } };
    const [{ mission }, latest] = [results[0], results.at(-1)].map((result) => JSON.parse(/^\{.*\}/.exec(result)[0]));
    const answer = latest.entries?.find(({ text }) => text.includes("8080"));
    return answer ? { say: `${answer.author.role}: ${answer.text}` } : { tool: "wait", input: { mission, after: latest.last } };
  });
  onTestFinished(() => model.close());

  // It runs as it would in the person's terminal: outside Fleet and its sandbox.
  const home = new Home(fleet.home);
  shareInstalls(fleet.home);
  const profile = profileOf("claude", { home, config: Config.parse({ agents: { claude: { env: model.env } } }), env: fleet.env });
  if (!profile.programs.every(existsSync)) await install(home, profile.builtIn, { ...installerEnv(), HOME: fleet.env.HOME });
  const tree = new ProcessTree({ argv: profile.argv, directory: fleet.root, env: { ...fleet.env, ...profile.env } });
  onTestFinished(() => tree.kill());
  let said = "";
  const session = new Session(profile, tree, {
    alive() {},
    update: (update) => (said += update.sessionUpdate === "agent_message_chunk" ? update.content.text : ""),
    permit: async () => true,
  });
  const env = [{ name: "FLEET_HOME", value: fleet.home }];
  await session.open({ directory: fleet.root, tools: () => ({ name: "fleet", command: process.execPath, args: [fleet.bin, "mcp"], env }) });
  await session.prompt({ text: "Ask Fleet which port the api uses." }, {});

  expect(said).toMatch(/captain: .*It listens on port 8080/);
  const [request] = await fleet.log(fleet.puppets.all[0].mission);
  expect(request).toMatchObject({ author: { role: "member" }, text: expect.stringContaining("which port") });
});
