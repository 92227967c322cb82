import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { decide } from "../../services/council/request/decide.ts";
import { Config } from "../../shared/protocol/config.ts";
import { subjects } from "../../shared/protocol/subjects.ts";
import { deliver, mergePod, nextTurn, startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { connectAs } from "../harness/logins.ts";

let fleet;
beforeAll(async () => {
  const specialists = { security: { description: "Secrets", instructions: "Look for leaked keys." } };
  fleet = await startFleet({ config: { pollSeconds: 0.3, specialists } });
  fleet.addProject("api", { planGate: false, council: ["U0API", "U0BOTH"] });
  fleet.addProject("web", { planGate: false, council: ["U0WEB", "U0BOTH"] });
});

function configure(settings) {
  fleet.configure((config) => Object.assign(config, settings));
  onTestFinished(() => fleet.configure((config) => Object.keys(settings).forEach((key) => delete config[key])));
}

async function twoCaptains() {
  const mission = await fleet.ask(undefined, "in api and web: show the date");
  const [api, web] = await Promise.all(["api", "web"].map((project) => fleet.captain(mission, project).turn()));
  return { mission, api, web };
}

const dispute = async (turn) =>
  (await turn.must("open_arbitration", { with: ["WEB"], question: "Which date format?", position: "ISO 8601 sorts well." })).arbitration;
const untilNoRequest = (mission) => waitFor("the inbox to empty", async () => (await fleet.inbox(mission)).length === 0);

async function restartCouncil() {
  const { council } = await fleet.pids();
  process.kill(council, "SIGKILL");
  await waitFor("a new council service", async () => ![council, undefined].includes((await fleet.pids()).council));
}

describe("an arbitration", () => {
  it("holds back delivery but not other work, and is settled when the other party yields", async () => {
    const { mission, ...turns } = await twoCaptains();
    let { api, web } = turns;
    await web.must("post", { text: "I will send epoch seconds." });
    const arbitration = await dispute(api);
    api = await mergePod(fleet, api);
    expect(await api.call("open_pull_request", { title: "Dates", body: "" })).toMatchObject({
      message: expect.stringMatching(/arbitration/i),
    });

    web = await nextTurn(fleet, web, "ISO 8601 sorts well.");
    await web.must("state_position", { arbitration, stance: "yield", text: "ISO will do." });
    expect(await deliver(fleet, await nextTurn(fleet, api, "is settled"))).toMatchObject({ state: "sealed" });
    const { seq } = await fleet.entry(mission, "epoch seconds");
    const channel = await fleet.json("log", "--arbitration", arbitration);
    expect(channel.map(({ author, text }) => `${author.name}: ${text}`).join("\n")).toMatch(
      new RegExp(`from entry ${seq} [^]*api: Holds: ISO 8601[^]*web: Yields: ISO will do[^]*Settled`),
    );
  });

  it("goes to the Council when both hold, holds back landing, and ends with the first ruling", async () => {
    const { mission, ...turns } = await twoCaptains();
    let { api, web } = turns;
    await deliver(fleet, await mergePod(fleet, web));
    const merge = await fleet.request(mission, "merge", "web");
    const arbitration = await dispute(api);
    const hold = (turn, text) => turn.call("state_position", { arbitration, stance: "hold", text });
    web = await fleet.captain(mission, "web").turn("ISO 8601 sorts well.");
    await fleet.cli("approve", merge.id);
    await hold(web, "Epoch is smaller.");
    await hold((api = await nextTurn(fleet, api, "Epoch is smaller.")), "Size does not matter here.");
    expect(await hold(api, "And another thing.")).toMatchObject({ refused: "rebuttal-used" });
    await hold((web = await nextTurn(fleet, web, "one rebuttal")), "It does on phones.");

    const { id } = await fleet.request(mission, "ruling");
    expect((await fleet.json("show", id)).positions.map(({ project }) => project)).toEqual(["api", "web", "api", "web"]);
    expect(await fleet.round(mission, "web")).toMatchObject({ state: "sealed" });
    const slack = await connectAs(fleet, "slack");
    const rule = (user, text) =>
      slack.calls.call("council", "decide", { id, person: { id: user, name: user, surface: "slack" }, verdict: "answered", text });
    expect(await rule("U0API", "The api is right.")).toMatchObject({ refused: "not-council" });
    await rule("U0BOTH", "Use ISO everywhere.");
    expect(await fleet.cli("answer", id, "Use epoch.")).toMatchObject({ code: 1, stderr: expect.stringContaining("U0BOTH has already") });

    [api] = await Promise.all([api, web].map((turn) => nextTurn(fleet, turn, "Use ISO everywhere.")));
    expect((await fleet.log(mission)).filter(({ kind }) => kind === "ruling")).toMatchObject([
      { author: { role: "council", name: "U0BOTH" } },
    ]);
    expect(await deliver(fleet, await mergePod(fleet, api))).toMatchObject({ state: "sealed" });
  });

  it("goes to the Council when a party is silent past a deadline that outlives the service, and is dropped on archiving", async () => {
    configure({ arbitrationMinutes: 0.03 });
    const { mission, api } = await twoCaptains();
    const { council } = await fleet.pids();
    const arbitration = await dispute(api);
    process.kill(council, "SIGKILL");
    const { id } = await fleet.request(mission, "ruling");
    expect((await fleet.json("show", id)).notes).toEqual([expect.stringMatching(/^web did not answer/)]);

    await fleet.json("archive", mission);
    await untilNoRequest(mission);
    expect(await fleet.cli("answer", id, "ISO")).toMatchObject({ code: 1, stderr: expect.stringContaining("archived") });
    await waitFor("the arbitration to end", async () =>
      (await fleet.json("log", "--arbitration", arbitration)).at(-1).text.startsWith("Dropped"),
    );
  });
});

it("finishes a decision whose writer died just after storing it, and rebuilds damaged views", async () => {
  const turn = await toFirstTurn(fleet, "api");
  const { mission } = turn;
  await turn.must("ask_council", { question: "Which port?" });
  const { id } = await fleet.request(mission, "question");
  const [council, operator] = await Promise.all([connectAs(fleet, "council"), connectAs(fleet, "operator")]);
  for (const view of ["request", "inbox"]) await council.streams.add(subjects.view(view, id), { damaged: true });
  await operator.streams.add(subjects.view("mission", mission), { damaged: true });
  expect(await fleet.inbox(mission)).toMatchObject([{ id, title: "Which port?" }]);
  expect(await fleet.status(mission)).toMatchObject({ sorties: [{ project: "api" }] });

  const answer = { id, person: { id: "owner", name: "owner", surface: "cli" }, verdict: "answered", text: "Port 8080." };
  const events = decide(await fleet.json("show", id), answer, Config.parse({}));
  await council.streams.add(subjects.ledger("request", id), { id: "cut-short", at: Date.now(), events });
  await nextTurn(fleet, turn, "Port 8080.");
  expect(await fleet.inbox(mission)).toEqual([]);
});

describe("a budget", () => {
  it("stops two Captains that thank each other forever, until the Council renews it", async () => {
    configure({ budget: { turns: 6 } });
    const { mission, api, web } = await twoCaptains();
    const thank = (turn) => turn.must("post", { text: "Thank you!", to: turn.project === "api" ? "web" : "api" });
    const captains = fleet.agents({ mission });
    await web.end();
    const stopThanking = captains.auto(thank);
    await thank(api);
    await api.end();

    const first = await fleet.request(mission, "budget");
    const resting = ({ state, sorties }) => state === "paused" && sorties.every(({ captain }) => captain !== "busy");
    await fleet.until(mission, resting);
    const turns = captains.prompts.length;
    expect(turns).toBeLessThanOrEqual(8);
    await restartCouncil();
    await fleet.reject(first, "Enough thanks.");
    expect(await fleet.status(mission)).toMatchObject({ state: "paused", usage: { turns } });
    expect(await fleet.inbox(mission)).toEqual([]);

    await fleet.followUp(mission, "Carry on after all");
    const second = await fleet.request(mission, "budget");
    expect(captains.prompts).toHaveLength(turns);
    await fleet.approve(second);
    const third = await fleet.request(mission, "budget");
    expect(new Set([first.id, second.id, third.id]).size).toBe(3);
    expect(captains.prompts.length).toBeGreaterThanOrEqual(turns + 6);

    stopThanking();
    await fleet.json("archive", mission);
    await untilNoRequest(mission);
    await fleet.followUp(mission, "Start again");
    await fleet.captain(mission, "api").turn("Start again");
  });

  it("counts spend per Pod, sortie and mission across a restart, and holds a specialist too", async () => {
    configure({ budget: { usd: 5 } });
    let turn = await toFirstTurn(fleet, "api");
    const { mission } = turn;
    await turn.must("spawn_agent", { name: "worker", brief: "Do it." });
    await turn.end({ usage: { tokens: 100, usd: 1 } });
    await (await fleet.pod(mission, "api", "worker").turn()).end({ usage: { tokens: 300, usd: 3 } });
    turn = await fleet.captain(mission, "api").turn();
    await restartCouncil();
    await turn.end({ usage: { tokens: 100, usd: 1 } });

    const request = await fleet.request(mission, "budget");
    expect(request.title).toBe("The mission has spent $5.00");
    const total = { tokens: 500, usd: 5 };
    expect(await fleet.status(mission)).toMatchObject({
      state: "paused",
      usage: total,
      sorties: [{ usage: total, rounds: [{ pods: [{ usage: { tokens: 300, usd: 3 } }] }] }],
    });

    await fleet.followUp(mission, "security: is it safe?");
    await fleet.followUp(mission, "Go on");
    expect(await fleet.inbox(mission)).toEqual([request]);
    expect([fleet.specialist(mission, "security").prompts, fleet.captain(mission, "api").prompts.slice(2)]).toEqual([[], []]);
    await fleet.approve(request);
    await fleet.specialist(mission, "security").turn("is it safe?");
    await fleet.captain(mission, "api").turn("Go on");
  });
});
