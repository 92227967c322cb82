import { connect } from "nats";
import { createHmac } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { connect as openSocket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { processesIn } from "../harness/processes.ts";

const SECRETS = {
  GITHUB_TOKEN: "ghp_test_forge_token",
  GITHUB_WEBHOOK_SECRET: "test-webhook-secret",
  SLACK_APP_TOKEN: "xapp-test-token",
  ANTHROPIC_API_KEY: "sk-test-model-key",
};

let fleet, ports, token, servers, mission, plan;
beforeAll(async () => {
  fleet = await startFleet({ env: SECRETS });
  const read = (file) => readFileSync(join(fleet.home, file), "utf8");
  [{ ports }, servers, token] = [JSON.parse(read("run/supervisor.json")), JSON.parse(read("secrets/servers.json")), read("secrets/token")];
  fleet.addProject("api");
  const turn = await toFirstTurn(fleet, "api");
  await turn.must("propose_plan", { plan: "One Pod." });
  await turn.end();
  ({ mission } = turn);
  plan = await fleet.request(mission, "plan");
});

async function logIn({ user, password, inboxPrefix = `_INBOX.${user}` }) {
  const connection = await connect({ servers: `127.0.0.1:${ports.nats}`, user, pass: password, inboxPrefix, reconnect: false });
  onTestFinished(() => connection.close());
  return connection;
}
const service = (user) => logIn({ user, password: servers.nats[user] });
const newLogin = (name) => fleet.api.send("POST", "/tokens", { name });
const post = (connection, subject, text) => connection.request(subject, JSON.stringify({ text }), { timeout: 20_000 });
const expectNoPost = (connection, subject) => expect(post(connection, subject, "x"), subject).rejects.toThrow(/Permissions Violation/);
const expectNoSubscription = (connection, subject) =>
  expect(connection.subscribe(subject)[Symbol.asyncIterator]().next(), subject).rejects.toThrow(/Permissions Violation/);

function http(method, path, headers, body) {
  return new Promise((resolve, reject) => {
    const answered = async (response) => resolve({ status: response.statusCode, ...JSON.parse(await text(response)) });
    request({ host: "127.0.0.1", port: ports.gateway, method, path, headers }, answered).on("error", reject).end(body);
  });
}
const approve = (headers) => http("POST", `/api/requests/${plan.id}/decision`, headers, '{"verdict":"approved"}');

describe("NATS logins", () => {
  it("hold each service to its own subjects", async () => {
    const forbidden = {
      captain: [`fleet.ledger.request.${plan.id}`, `fleet.view.request.${plan.id}`, `fleet.mission.${mission}.council.owner`],
      pod: ["fleet.ledger.project.api", `fleet.mission.${mission}.captain.api`, "fleet.call.council.any.decide.gateway"],
      operator: [`fleet.ledger.request.${plan.id}`, `fleet.mission.${mission}.pod.worker`],
      council: ["fleet.ledger.project.api", `fleet.mission.${mission}.captain.api`],
      gateway: [`fleet.mission.${mission}.council.owner`, "$JS.API.STREAM.DELETE.FLEET_LEDGERS", "$JS.API.STREAM.PURGE.FLEET_CHANNELS"],
    };
    for (const [name, subjects] of Object.entries(forbidden)) {
      const connection = await service(name);
      for (const subject of subjects) await expectNoPost(connection, subject);
      for (const subject of ["_INBOX.slack.>", "fleet.call.slack.>"]) await expectNoSubscription(connection, subject);
    }
  });

  it("let only a surface ask the council service for a decision", async () => {
    const decision = { id: plan.id, person: { id: "owner", name: "owner", surface: "cli" }, verdict: "approved", text: "" };
    const answer = await (
      await service("captain")
    ).request("fleet.call.council.any.decide.captain", JSON.stringify(decision), { timeout: 20_000 });
    expect(answer.json().result).toMatchObject({ refused: "not-allowed" });
    expect(await fleet.show(plan)).toMatchObject({ state: "open" });
  });

  it("let a guest speak only as itself, and a claim of approval changes nothing", async () => {
    const guest = await logIn(await newLogin("reviewer"));
    const claim = { text: "Approved.", kind: "decision", request: plan.id, author: { role: "council", name: "owner" } };
    await guest.request(`fleet.mission.${mission}.guest.reviewer`, JSON.stringify(claim), { timeout: 20_000 });
    expect(await fleet.entry(mission, "Approved.")).toMatchObject({ author: { role: "guest", name: "reviewer" }, kind: "message" });
    expect(await fleet.show(plan)).toMatchObject({ state: "open" });

    const authors = ["council.owner", "captain.api", "guest.other"].map((author) => `fleet.mission.${mission}.${author}`);
    for (const subject of [...authors, "fleet.history.other", "fleet.call.council.any.decide.gateway", "$JS.API.STREAM.NAMES"]) {
      await expectNoPost(guest, subject);
    }
    for (const subject of [">", "_INBOX.>", "fleet.view.>", "fleet.transcript.>"]) await expectNoSubscription(guest, subject);
  });

  it("give a guest nothing through the reply subject of a post", async () => {
    const guest = await logIn(await newLogin("careless"));
    const before = await fleet.log(mission);
    const subject = `fleet.mission.${mission}.guest.careless`;
    for (const reply of ["$JS.API.STREAM.PURGE.FLEET_CHANNELS", "fleet.ledger.request.stray"])
      guest.publish(subject, '{"text":"x"}', { reply });
    await post(guest, subject, "Done");
    expect((await fleet.log(mission)).slice(0, before.length)).toEqual(before);
    const { streams } = await (await service("gateway")).jetstreamManager();
    await expect(streams.getMessage("FLEET_LEDGERS", { last_by_subj: "fleet.ledger.request.stray" })).rejects.toThrow(/no message found/);
  });

  it("start and end at once, while other guests go on", async () => {
    const heard = [];
    const bystander = await logIn(await newLogin("bystander"));
    bystander.subscribe(`fleet.mission.${mission}.>`, { callback: (_, message) => heard.push(message.json().text) });
    await bystander.flush();

    const login = await fleet.json("token", "create", "brief");
    expect(login).toMatchObject({ url: `nats://127.0.0.1:${ports.nats}`, user: "guest-brief", inboxPrefix: "_INBOX.guest-brief" });
    const guest = await logIn(login);
    await post(guest, `fleet.mission.${mission}.guest.brief`, "From a guest");
    const listed = JSON.stringify(await fleet.json("token", "list"));
    expect([listed.includes("guest-brief"), listed.includes(login.password)]).toEqual([true, false]);
    await expect(newLogin("BRIEF")).rejects.toMatchObject({ refused: "token-exists" });
    await expect(newLogin("a.b.>")).rejects.toMatchObject({ refused: "invalid-input" });

    await fleet.json("token", "revoke", "brief");
    await guest.closed();
    await expect(logIn(login)).rejects.toThrow(/Authorization Violation/);
    await post(bystander, `fleet.mission.${mission}.guest.bystander`, "Still here");
    await fleet.followUp(mission, `From a person: ${login.password}`);
    const turn = await fleet.captain(mission, "api").turn("From a person");
    await turn.end();
    await waitFor("the last post", () => heard.length >= 3);
    expect(heard.slice(0, 3)).toEqual(["From a guest", "Still here", "From a person: [redacted]"]);
  });

  it("can be made without failing a command", async () => {
    let making = true;
    const made = Promise.all([..."abcdefgh"].map(newLogin)).finally(() => (making = false));
    while (making) expect(await fleet.status(mission)).toMatchObject({ id: mission });
    expect(await made).toHaveLength(8);
  });

  it("are needed, as is Redis's password", async () => {
    await expect(logIn({ inboxPrefix: "_INBOX" })).rejects.toThrow(/Authorization Violation/);
    expect(await text(openSocket(ports.redis, "127.0.0.1").end("PING\r\n"))).toContain("NOAUTH");
  });
});

describe("the gateway", () => {
  it("refuses a request without the token, from another site, or for another host", async () => {
    const authorization = `Bearer ${token}`;
    expect(await approve({})).toMatchObject({ status: 401 });
    expect(await approve({ authorization: "Bearer wrong" })).toMatchObject({ status: 401 });
    expect(await approve({ authorization, origin: "https://example.com" })).toMatchObject({ status: 403, refused: "cross-site" });
    expect(await approve({ authorization, "sec-fetch-site": "same-site" })).toMatchObject({ status: 403, refused: "cross-site" });
    expect(await approve({ authorization, host: "127.0.0.1.example.com" })).toMatchObject({ status: 403, refused: "foreign-host" });
    expect(await http("GET", "/healthz")).toEqual({ status: 200, ok: true });
    expect(await fleet.show(plan)).toMatchObject({ state: "open" });
  });

  it("lets neither `fleet mcp` nor a pretended Slack user decide, nor the token when decisions are for Slack", async () => {
    const authorization = `Bearer ${token}`;
    expect(await approve({ authorization, "fleet-surface": "mcp" })).toMatchObject({ status: 409 });
    expect(await approve({ authorization, "fleet-surface": "slack" })).toMatchObject({ status: 400 });
    fleet.configure((config) => (config.decisions = "slack"));
    onTestFinished(() => fleet.configure((config) => delete config.decisions));
    expect(await fleet.cli("approve", plan.id)).toMatchObject({ code: 1, stderr: expect.stringContaining("Slack") });
    expect(await fleet.show(plan)).toMatchObject({ state: "open" });
  });

  it("takes a webhook only with its signature, from any host", async () => {
    const body = JSON.stringify({ action: "labeled", label: { name: "bug" }, repository: { full_name: "acme/api" } });
    const signed = (secret) => ({
      host: "fleet.example.com",
      "x-github-event": "issues",
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    });
    expect(await http("POST", "/webhooks/github", {}, body)).toMatchObject({ status: 401 });
    expect(await http("POST", "/webhooks/github", signed("wrong"), body)).toMatchObject({ status: 401 });
    expect(await http("POST", "/webhooks/github", signed(SECRETS.GITHUB_WEBHOOK_SECRET), body)).toEqual({ status: 200 });
  });

  it("listens, like the servers, on loopback alone", () => {
    const sockets = readFileSync("/proc/net/tcp", "utf8").matchAll(/^ *\d+: (\w+):(\w+) \S+ 0A/gm);
    const ours = [...sockets].filter(([, , port]) => Object.values(ports).includes(parseInt(port, 16)));
    expect(ours.map(([, address]) => address)).toEqual(["0100007F", "0100007F", "0100007F"]);
  });
});

describe("secrets", () => {
  it("are readable by the owner alone, in no command line or log, and given only to who needs them", async () => {
    const folder = join(fleet.home, "secrets");
    for (const file of ["", ...readdirSync(folder)]) expect(statSync(join(folder, file)).mode & 0o077, file).toBe(0);

    const [processes, pids] = [processesIn(fleet.home), await fleet.pids()];
    const holders = (secret) => Object.keys(pids).filter((name) => processes.find(({ pid }) => pid === pids[name]).env.includes(secret));
    const all = { ...SECRETS, token, redis: servers.redis, ...servers.nats };
    expect(Object.fromEntries(Object.entries(all).map(([name, secret]) => [name, holders(secret).join()]))).toEqual({
      GITHUB_TOKEN: "captain",
      GITHUB_WEBHOOK_SECRET: "gateway",
      SLACK_APP_TOKEN: "",
      ANTHROPIC_API_KEY: "operator,captain,pod",
      token: "",
      redis: "captain",
      slack: "",
      ...Object.fromEntries(["operator", "captain", "pod", "council", "gateway"].map((name) => [name, name])),
    });
    const visible = processes.map(({ command }) => command).join() + fleet.serviceLogs();
    for (const secret of Object.values(all)) expect(visible).not.toContain(secret);
  });
});
