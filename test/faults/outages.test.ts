import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { killEverything, pidOf, reconnected, supervisionOf } from "../harness/crashes.ts";
import { deliver, land, mergePod, startFleet, toFirstTurn, waitFor } from "../harness/fleet.ts";
import { LEAD, startSlack } from "../harness/slack.ts";

const RECOVERY_MS = 90_000;

/** Starts the fleet with a small disk of its own for NATS. Gives the functions that fill it and free it. */
function upOnSmallDisk(fleet) {
  const data = join(fleet.home, "data");
  mkdirSync(data);
  const script = 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@" up --detach';
  const up = spawnSync("unshare", ["--map-root-user", "--mount", "sh", "-c", script, data, process.execPath, fleet.bin], {
    env: fleet.env,
  });
  expect(String(up.stderr)).toBe("");
  const filler = `/proc/${supervisionOf(fleet).supervisor.pid}/root${data}/filler`;
  return { fill: () => expect(() => writeFileSync(filler, Buffer.alloc(9 << 20))).toThrow("ENOSPC"), free: () => rmSync(filler) };
}

/** Longer than what is left of a file's last page. */
const long = (words) => `${words} ${"and more ".repeat(1000)}`.trim();

it.concurrent("acknowledges nothing on a full disk, names the cause, and goes on once there is room", async () => {
  const fleet = await startFleet({ up: false });
  const disk = upOnSmallDisk(fleet);
  fleet.addProject("api");
  const turn = await toFirstTurn(fleet, "api");
  const { mission } = turn;
  await turn.must("propose_plan", { plan: "One Pod." });
  await turn.end();
  const request = await fleet.request(mission, "plan");
  await fleet.expectNoTurn(mission);

  disk.fill();
  const refused = { code: 1, stdout: "", stderr: expect.stringMatching(/disk .* is full/) };
  const attempts = [fleet.cli("approve", request.id, "--note", long("Go on")), fleet.cli("ask", "--mission", mission, long("Unstored"))];
  expect(await Promise.all(attempts)).toMatchObject([refused, refused]);

  disk.free();
  await waitFor("the approval to be taken", () => fleet.approve(request, "There is room").catch(() => false), RECOVERY_MS);
  await fleet.captain(mission, "api").turn("There is room");
  const texts = (await fleet.log(mission)).map(({ text }) => text).join("\n");
  expect(texts).toContain("One Pod.");
  expect(texts).not.toMatch(/Unstored|and more/);
});

it.concurrent("acknowledges nothing while NATS does not answer, to a command, an agent or Slack", async ({ onTestFinished }) => {
  const slack = await startSlack();
  const fleet = await startFleet({ config: { council: [LEAD], slack: { apiUrl: slack.apiUrl } }, env: slack.env });
  onTestFinished(() => slack.close());
  fleet.addProject("api");
  await slack.connected();
  const turn = await toFirstTurn(fleet, "api");
  slack.delivery.retryDelays = [];

  const nats = pidOf(fleet, "nats");
  // The supervisor is paused too, or it would replace NATS before the command gives up.
  const supervisor = supervisionOf(fleet).supervisor.pid;
  for (const pid of [nats, supervisor]) process.kill(pid, "SIGSTOP");
  const [asked, posted, mention] = await Promise.all([
    fleet.cli("ask", "--project", "api", "Into the void"),
    turn.call("post", { text: "Into the void" }).catch(({ message }) => ({ message })),
    slack.mention({ text: "in api: into the void" }),
  ]).finally(() => process.kill(supervisor, "SIGCONT"));
  expect(asked).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/NATS.*fleet ps/) });
  expect(posted.message).toContain("NATS");
  expect(mention.acknowledged).toBe(false);

  await waitFor("the supervisor to replace NATS", () => ![nats, undefined].includes(pidOf(fleet, "nats")), RECOVERY_MS);
  await reconnected(fleet);
  await fleet.followUp(turn.mission, "Back again");
  await fleet.captain(turn.mission, "api").turn("Back again");
});

it.concurrent("goes on past the locks that git leaves when it is killed", async () => {
  const fleet = await startFleet();
  const api = fleet.addProject("api", { planGate: false });
  const { mission } = await mergePod(fleet, await toFirstTurn(fleet, "api"));
  const { branch, pods } = await fleet.round(mission, "api");
  await killEverything(fleet);

  const gitDir = join(fleet.home, "projects/api/checkout/.git");
  const inWorktrees = readdirSync(join(gitDir, "worktrees")).flatMap((name) => [`worktrees/${name}/HEAD`, `worktrees/${name}/index`]);
  const refs = [
    "fleet/fence",
    "remotes/origin/main",
    `remotes/origin/${branch}`,
    "heads/main",
    `heads/${branch}`,
    `heads/${pods[0].branch}`,
  ];
  for (const file of ["config", "HEAD", "index", "packed-refs", ...inWorktrees, ...refs.map((ref) => `refs/${ref}`)]) {
    const lock = join(gitDir, `${file}.lock`);
    if (file.startsWith("refs/")) mkdirSync(dirname(lock), { recursive: true });
    writeFileSync(lock, "");
  }
  api.push({ "news.txt": "The base has moved.\n" });
  await fleet.up();

  await deliver(fleet, await mergePod(fleet, await fleet.captain(mission, "api").turn(), "second"));
  await land(fleet, mission, "api");
  expect(api.files()).toEqual(expect.arrayContaining(["worker.txt", "second.txt"]));
  const next = await toFirstTurn(fleet, "api");
  expect(await next.run("cat second.txt")).toBe(mission);
});
