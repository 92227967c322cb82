// What people do while Fleet is in the middle of something.
import { once } from "node:events";
import { createServer } from "node:http";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { deliver, followUp, land, mergePod, nextTurn, reportPod, startFleet, toFirstTurn } from "../harness/fleet.ts";

let fleet;
beforeAll(async () => (fleet = await startFleet({ config: { pollSeconds: 0.3 } })));

/** A `verify` that passes when the test lets it. */
async function heldVerify() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return {
    command: `node -e 'require("http").get("http://127.0.0.1:${server.address().port}", () => process.exit(0))'`,
    running: async () => (await once(server, "request"))[1],
  };
}

async function sealed(project, files) {
  const turn = await mergePod(fleet, await toFirstTurn(fleet, project), "worker", files);
  return { turn, mission: turn.mission, round: await deliver(fleet, turn) };
}

async function amend(turn, work) {
  await turn.must("message_agent", { name: "worker", text: "Amend it." });
  const pod = await fleet.pod(turn.mission, turn.project, "worker").turn();
  await work(pod);
  await pod.must("report", { summary: "Amended." });
  await pod.end();
  await turn.must("merge_agent", { names: ["worker"] });
  return deliver(fleet, turn);
}

it("does not land a round that is abandoned while the landing is being verified", async () => {
  const api = fleet.addProject("abandoned", { planGate: false });
  const { turn, mission } = await sealed("abandoned");
  const verify = await heldVerify();
  fleet.configure((config) => (config.projects.abandoned.verify = verify.command));
  const running = verify.running();
  await fleet.approve(await fleet.request(mission, "merge"));
  const response = await running;
  await (await followUp(fleet, turn, "Do not land it")).must("abandon_round", { reason: "Asked to." });
  fleet.configure((config) => delete config.projects.abandoned.verify);
  response.end();

  // Landing is serial, so the first has ended once another has landed.
  await land(fleet, (await sealed("abandoned", { "other.txt": "x\n" })).mission, "abandoned");
  expect(api.files()).toEqual(["README.md", "other.txt"]);
});

it.each(["before", "during"])("keeps out what a person removed by a forced push %s an amendment", async (when) => {
  const api = fleet.addProject(when, { planGate: false });
  const { turn, mission, round } = await sealed(when, { "a.txt": "a\n", "bad.txt": "bad\n" });
  const forcePush = async () => {
    api.git("fetch", "-q", "origin", round.branch);
    api.git("checkout", "-q", "FETCH_HEAD");
    api.git("rm", "-q", "bad.txt");
    api.git("commit", "-q", "--amend", "--no-edit");
    api.git("push", "-q", "--force", "origin", `HEAD:${round.branch}`);
    await fleet.entry(mission, "Someone pushed");
  };
  if (when === "before") await forcePush();
  const captain = await followUp(fleet, turn, "Add c");
  await captain.must("continue_round");
  if (when === "during") await forcePush();
  await amend(captain, (pod) => pod.commit({ "c.txt": "c\n" }));
  expect(api.files(round.branch)).toEqual(["README.md", "a.txt", "c.txt"]);
});

it("lets a Pod from before a restack resolve a conflict with the base", async () => {
  const api = fleet.addProject("restacked", { planGate: false });
  const { turn, mission } = await sealed("restacked", { "a.txt": "a\n" });
  const second = await followUp(fleet, turn, "Add b");
  await second.must("start_round", { title: "Add b" });
  await deliver(fleet, await mergePod(fleet, second, "worker", { "b.txt": "ours\n" }));
  await land(fleet, mission, "restacked", 1);
  await fleet.untilRound(mission, "restacked", ({ parent }) => parent === null);
  api.push({ "b.txt": "theirs\n" });

  const captain = await fleet.captain(mission, "restacked").turn("conflicts with main");
  await captain.must("continue_round");
  await amend(captain, async (pod) => {
    await pod.sh("git merge origin/main");
    await pod.commit({ "b.txt": "both\n" });
  });
  await land(fleet, mission, "restacked");
  expect(api.read("b.txt")).toBe("both");
});

it("archives a sortie in the middle of verify without a false alarm", async () => {
  const verify = await heldVerify();
  fleet.addProject("archived", { planGate: false, verify: verify.command });
  const turn = await reportPod(fleet, await toFirstTurn(fleet, "archived"));
  const running = verify.running();
  await turn.must("merge_agent", { names: ["worker"] });
  const response = await running;
  await fleet.json("archive", turn.mission);
  response.end();
  await (await followUp(fleet, turn, "Are you there?")).must("finish", { answer: "Yes." });
  expect((await fleet.log(turn.mission)).filter(({ kind }) => kind === "failure")).toEqual([]);
});

it("asks a project's Council when it is invited again after it has delivered", async () => {
  for (const project of ["first", "second"]) fleet.addProject(project, { planGate: false });
  const { mission } = await sealed("second");
  await fleet.json("ask", "--mission", mission, "--project", "first", "Use the endpoint");
  const first = await fleet.captain(mission, "first").turn();
  await first.must("invite_project", { project: "second", request: "Add a version field." });
  await fleet.approve(await fleet.request(mission, "invitation", "second"));
  await (await fleet.captain(mission, "second").turn("Add a version field.")).must("continue_round");
  await nextTurn(fleet, first, "accepts the invitation");
});
