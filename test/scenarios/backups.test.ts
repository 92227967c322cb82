import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { FORMAT } from "../../shared/protocol/subjects.ts";
import { finish, leaveUnfinished, PROJECTS } from "../fixtures/unfinished.ts";
import { git, startFleet } from "../harness/fleet.ts";

const failure = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });

/** Restores into another fleet's home. That fleet keeps its own fleet.yaml, which leads agents to its puppets. */
async function restored(file) {
  const fleet = await startFleet({ up: false, config: { projects: PROJECTS } });
  await fleet.json("restore", file);
  await fleet.up();
  return fleet;
}

async function expectToFinish(fleet) {
  const { sortie, pod, captain } = await finish(fleet);
  expect(git(join(fleet.home, "origin.git"), "show", "main:first.txt", "main:second.txt")).toBe("merged\nuncommitted");
  expect([sortie.worktree, sortie.rounds[0].pods[1].worktree]).toEqual([captain.cwd, pod.cwd]);
  for (const { cwd } of [captain, pod]) expect(cwd).toContain(fleet.home);
  return pod;
}

it("finishes a mission from a backup restored at another path, and leaves the original alone", async () => {
  const original = await startFleet();
  await leaveUnfinished(original);
  const file = join(original.root, "my backup.tar.gz");

  const headers = { authorization: `Bearer ${readFileSync(join(original.home, "secrets/token"), "utf8")}` };
  const metrics = await (await fetch(`${(await original.json("up", "--detach")).gateway}/api/metrics`, { headers })).text();
  expect(metrics.split("\n")).toEqual(
    expect.arrayContaining([
      'fleet_requests_waiting{kind="question"} 1',
      'fleet_agents{project="api",role="pod",state="waiting"} 1',
      'fleet_lease_changes_total{project="api"} 1',
      expect.stringMatching(/^fleet_turns_total\{source="api"\} [1-9]/),
      expect.stringMatching(/^fleet_queue_depth\{consumer="captain"\} \d+$/),
    ]),
  );

  expect(await original.cli("backup", file)).toMatchObject(failure(/Run `fleet down` first/));
  await original.down();
  await original.json("backup", file);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await original.cli("restore", file)).toMatchObject(failure(/is not empty/));
  const listing = () => execFileSync("find", [join(original.home, "projects"), "-printf", "%p %T@\n"], { encoding: "utf8" });
  const before = listing();

  const pod = await expectToFinish(await restored(file));
  expect(pod.earlierTurns).toBe(1);
  expect(listing()).toBe(before);
});

it.each(Array.from({ length: FORMAT }, (_, index) => index + 1))("finishes a mission in a stored home of format %i", async (format) => {
  await expectToFinish(await restored(join(import.meta.dirname, `../fixtures/home-format-${format}.tar.gz`)));
});

it("refuses a home or a backup of a newer format, and a file that is no backup", async () => {
  const fleet = await startFleet({ up: false });
  writeFileSync(join(fleet.home, "format"), `${FORMAT + 1}\n`);
  const newer = failure(new RegExp(`has format ${FORMAT + 1}, and this release reads up to ${FORMAT}. Upgrade Fleet`));
  expect(await fleet.cli("up", "--detach")).toMatchObject(newer);
  expect(existsSync(join(fleet.home, "data"))).toBe(false);

  const [file, FLEET_HOME] = [join(fleet.root, "newer.tar.gz"), join(fleet.root, "other")];
  execFileSync("tar", ["-czf", file, "-C", fleet.home, "."]);
  const restore = (from) => fleet.spawn(["restore", from], { env: { FLEET_HOME } }).result;
  expect(await restore(file)).toMatchObject(newer);
  expect(await restore(fleet.configFile)).toMatchObject(failure(/Cannot read .*fleet.yaml/));
  expect(readdirSync(FLEET_HOME)).toEqual(["run"]);
});
