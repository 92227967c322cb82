import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, inject, it } from "vitest";
import { Depot } from "../../shared/git/depot.ts";
import { Home } from "../../shared/runtime/home.ts";
import { PodService } from "../harness/pod-service.ts";
import { git, Repository } from "../harness/repository.ts";

let service;
beforeAll(async () => (service = await PodService.start(inject("dist"), { FLEET_CLUSTERED: "1", FLEET_HOST: "far" })));
afterAll(() => service.stop());

it("works on a host with no clone, from commits that come and go over the bus", async () => {
  const repository = new Repository(join(service.root, "api"));
  const home = new Home(join(service.root, "captain"));
  const depot = new Depot({ bus: service.captain, home, clustered: true }, { PATH: process.env.PATH });
  const start = repository.head();
  const later = repository.push({ "later.txt": "later\n" });
  git(service.root, "clone", "-q", repository.origin, home.checkout("api"));
  await depot.share("api", later, start);
  service.projects.api = { source: "acme/api", verify: "test -f later.txt" };
  service.configure();

  const pod = await service.place({ name: "api", commit: start });
  expect(await service.call("room", {})).toEqual({ free: 15, pods: 1, draining: false });
  const turn = await service.turn(pod, { refs: { "refs/remotes/origin/main": later } });
  await turn.commit({ "mine.txt": "mine\n" });
  await turn.run("git merge --no-edit origin/main");
  await turn.must("report", { summary: "Done." });
  await turn.end();
  await turn.outcome;

  const [{ host, commit }] = service.toolCalls;
  await depot.obtain("api", commit);
  expect([host, git(home.checkout("api"), "ls-tree", "--name-only", commit)]).toEqual(["far", "README.md\nlater.txt\nmine.txt"]);
  expect(await service.verify({ name: "api" }, later)).toMatchObject({ passed: true });

  writeFileSync(service.home.path("draining"), "");
  expect(await service.call("room", {})).toEqual({ free: 16, pods: 1, draining: true });
});
