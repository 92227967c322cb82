import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { approvePlan, deliver, land, mergePod, nextTurn, startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { addHostedProject, twoLooks } from "../harness/github-steps.ts";
import { startGitHub } from "../harness/github.ts";
import { connectAs, connectGuest } from "../harness/logins.ts";

let fleet, github;
beforeAll(async () => {
  github = await startGitHub();
  fleet = await startFleet({
    config: { pollSeconds: 0.3, council: ["U0LEAD"], github: { apiUrl: github.apiUrl } },
    env: { GITHUB_TOKEN: github.token },
  });
  fleet.addProject("api");
  fleet.addProject("web", { council: ["U0WEB"] });
  fleet.addProject("open", { planGate: false });
});
afterAll(() => github.close());

const spawn = (turn) => turn.call("spawn_agent", { name: "worker", brief: "Do it." });

/** An agent invites a project, whose Captain answers. */
async function invite(turn, project, answer, reason = "It is ours.") {
  await turn.must("invite_project", { project, request: `Show the new field in ${project}` });
  const triage = await fleet.triage(project, turn.mission).turn(`Show the new field in ${project}`);
  await triage.must("answer_invitation", { mission: turn.mission, answer, reason });
  await triage.end();
}

describe("an invitation", () => {
  it("opens a sortie that needs its own Council's approval, whose plan names overlaps", async () => {
    const earlier = await toFirstTurn(fleet, "web", "Restyle the basket");
    await earlier.must("propose_plan", { plan: "Change `README.md`." });
    const api = await approvePlan(fleet, await toFirstTurn(fleet, "api"));
    const { mission } = api;
    expect(await api.call("invite_project", { project: "nope", request: "Help" })).toMatchObject({ refused: "unknown-project" });
    await invite(api, "web", "accept");
    await nextTurn(fleet, api, /web accepts/);

    const web = await fleet.captain(mission, "web").turn("Show the new field in web");
    expect(await spawn(web)).toMatchObject({ refused: "plan-not-approved" });
    await web.must("propose_plan", { plan: "Describe the field in `README.md`." });
    const { id } = await fleet.request(mission, "plan", "web");
    expect((await fleet.json("show", id)).notes.join()).toContain(earlier.mission);

    const slack = await connectAs(fleet, "slack");
    const click = (user) =>
      slack.calls.call("council", "decide", { id, person: { id: user, name: user, surface: "slack" }, verdict: "approved", text: "" });
    expect(await click("U0LEAD")).toMatchObject({ refused: "not-council" });
    const clicks = await Promise.all([click("U0WEB"), click("U0WEB")]);
    expect(clicks.map(({ refused, state }) => refused ?? state).sort()).toEqual(["already-decided", "approved"]);
    expect((await spawn(await nextTurn(fleet, web))).refused).toBeUndefined();
  });

  it("needs the Council's approval itself where there is no plan gate", async () => {
    const api = await toFirstTurn(fleet, "api");
    await invite(api, "open", "accept");
    const request = await fleet.request(api.mission, "invitation", "open");
    expect((await fleet.round(api.mission, "open"))?.pods ?? []).toEqual([]);
    await fleet.approve(request);
    await waitFor("a Pod to be allowed", async () => {
      const turn = await fleet.captain(api.mission, "open").turn();
      return !(await spawn(turn)).refused || turn.end();
    });
  });

  it("can come from a Pod, which hears the refusal, or be put to the Council", async () => {
    const api = await approvePlan(fleet, await toFirstTurn(fleet, "api"));
    const { mission } = api;
    await spawn(api);
    const pod = await fleet.pod(mission, "api", "worker").turn();
    await invite(pod, "web", "decline", "The field is private.");
    await pod.end();
    await fleet.pod(mission, "api", "worker").turn("The field is private.");

    await invite(api, "web", "ask_council");
    await fleet.reject(await fleet.request(mission, "invitation", "web"), "Not this quarter.");
    await nextTurn(fleet, api, "Not this quarter.");
    expect(await fleet.sortie(mission, "web")).toBeUndefined();
  });

  it("starts one Captain for twenty posts at once, which triages each once across a restart", async () => {
    fleet.addProject("cold");
    const { mission } = await toFirstTurn(fleet, "api");
    const guest = await connectGuest(fleet, "ci");
    const texts = Array.from({ length: 20 }, (_, index) => `Request (${index})`);
    await Promise.all(texts.map((text) => guest.post("address", "cold", { text, mission })));
    const triage = fleet.triage("cold", mission);
    const turn = await triage.turn();
    await turn.must("answer_invitation", { mission, answer: "accept", reason: "Gladly." });
    await turn.end();
    await fleet.entry(mission, ({ text, to }) => text.includes("Gladly.") && to === "guest.ci");
    const heard = async () => (await fleet.log(mission)).flatMap(({ text }) => text.match(/Request \(\d+\)$/g) ?? []).sort();
    await waitFor("every request to reach the sortie", async () => (await heard()).length >= 20);

    process.kill((await fleet.pids()).captain, "SIGKILL");
    await fleet.json("post", "--project", "cold", "--mission", mission, "One more, from a person");
    await fleet.captain(mission, "cold").turn("One more, from a person");
    expect(await heard()).toEqual(texts.sort());
    expect(triage.prompts).toHaveLength(1);
  });

  it.each([
    ["stop", "stopped"],
    ["archive", "archived"],
  ])("is declined by `fleet %s`, and cannot be accepted afterwards", async (command, state) => {
    const api = await toFirstTurn(fleet, "api");
    const { mission } = api;
    await api.must("invite_project", { project: "web", request: "Show the new field" });
    const triage = await fleet.triage("web", mission).turn();
    await fleet.json(command, mission);
    await fleet.entry(mission, `web declines the invitation: the mission was ${state}.`);
    expect(await triage.call("answer_invitation", { mission, answer: "accept" })).toMatchObject({ refused: "no-invitation" });
    expect(await fleet.status(mission)).toMatchObject({ state, sorties: [{ project: "api" }] });
  });

  it("opens a mission of its own when it names none", async () => {
    const guest = await connectGuest(fleet, "nightly");
    await guest.post("address", "api", { text: "The nightly build is red" });
    const triage = await fleet.triage("api").turn("The nightly build is red");
    await triage.must("answer_invitation", { mission: triage.mission, answer: "decline", reason: "It is green." });
    await fleet.entry(triage.mission, ({ text, to }) => text.includes("It is green.") && to === "guest.nightly");
    const status = await fleet.until(triage.mission, ({ state }) => state === "finished");
    expect(status).toMatchObject({ askedBy: { role: "guest", name: "nightly" }, sorties: [] });
  });
});

it("wakes an agent for what is addressed to it, and gives it chatter with its next prompt", async () => {
  const mission = await fleet.ask(undefined, "in open and web: rename the basket");
  const [open, web] = await Promise.all(["open", "web"].map((project) => fleet.captain(mission, project).turn()));
  await web.must("post", { text: "A note to myself" });
  await web.end();
  await open.must("post", { text: "Thinking aloud" });
  await fleet.expectNoTurn(mission, { project: "web" });
  await open.must("post", { text: "What do you call it?", to: "web" });
  expect((await fleet.captain(mission, "web").turn()).prompt).toMatch(/Thinking aloud[^]*What do you call it\?/);
  expect(fleet.captain(mission, "web").prompts).toHaveLength(2);

  await spawn(open);
  await open.must("dismiss_agent", { name: "worker" });
  expect(await open.call("post", { text: "Hello?", to: "worker" })).toMatchObject({ refused: "agent-retired" });
  expect(await open.call("post", { text: "Hello?", to: "nobody" })).toMatchObject({ refused: "unknown-addressee" });
});

it("lands linked pull requests in dependency order, each on its own approval", async () => {
  addHostedProject(fleet, github, "server");
  const { hosted } = addHostedProject(fleet, github, "client");
  const mission = await fleet.ask(undefined, "in server and client: add a field");
  const server = await fleet.captain(mission, "server").turn();
  let client = await fleet.captain(mission, "client").turn();
  await client.must("wait_for", { project: "server" });
  expect(await server.call("wait_for", { project: "client" })).toMatchObject({ refused: "cycle" });
  await client.end();

  const first = await deliver(fleet, await mergePod(fleet, server, "field", { "field.txt": "from the server\n" }));
  client = await fleet.captain(mission, "client").turn(first.pullRequest.url);
  await client.must("spawn_agent", { name: "reader", brief: "Use the field." });
  const pod = await fleet.pod(mission, "client", "reader").turn();
  const [folder] = /\/[^\s`]*server[^\s`]*/.exec(pod.prompt.replaceAll(/https?:\S+/g, ""));
  expect(await pod.run(`cat ${folder.replace(/[.,]$/, "")}/field.txt`)).toBe("from the server");
  await pod.commit({ "uses.txt": "the field\n" });
  await pod.must("report", { summary: "Used the field." });
  await pod.end();
  await client.must("merge_agent", { names: ["reader"] });
  const second = await deliver(fleet, client);

  const textOf = (repository) => JSON.stringify(github.pulls(repository).map(({ body, comments }) => [body, comments]));
  await waitFor(
    "links both ways",
    () => textOf("acme/server").includes(second.pullRequest.url) && textOf("acme/client").includes(first.pullRequest.url),
  );
  await fleet.approve(await fleet.request(mission, "merge", "client"));
  await twoLooks(github, hosted, second.pullRequest);
  expect([...github.pulls("acme/server"), ...github.pulls("acme/client")]).toMatchObject([{ state: "open" }, { state: "open" }]);

  let between;
  github.fail(/^PUT .*\/client\/pulls\/1\/merge$/, { before: async () => (between = await fleet.status(mission)) });
  await land(fleet, mission, "server");
  await fleet.until(mission, ({ state }) => state === "landed");
  expect(between).toMatchObject({ state: "half-landed" });
});
