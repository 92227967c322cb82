import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, inject, it } from "vitest";
import { Depot } from "../../shared/git/depot.ts";
import { sortieKey, VIEWS } from "../../shared/protocol/views.ts";
import { Home } from "../../shared/runtime/home.ts";
import { PodService } from "../harness/pod-service.ts";
import { git, Repository } from "../harness/repository.ts";
import { RuledSortie } from "../harness/sortie-rules.ts";
import { waitFor } from "../harness/wait.ts";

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

it("retires the Pods that were moved or archived while it was away, and no other", async () => {
  const project = service.addProject("away");
  const sortie = new RuledSortie().toMerged().sortie;
  const [known] = sortie.rounds[0].pods;
  const pods = await Promise.all([0, 1, 2].map(() => service.place(project, { mission: sortie.mission })));
  const [staying, moved, archived] = pods;
  for (const pod of pods) {
    const turn = await service.turn(pod);
    if (pod === moved) await turn.write({ "draft.txt": "half\n" });
    await turn.end();
    await turn.outcome;
  }
  sortie.rounds[0].pods = [
    { ...known, id: staying.spec.id, branch: staying.branch },
    { ...known, id: moved.spec.id, branch: "fleet/pods/elsewhere/a" },
    { ...known, id: archived.spec.id, branch: archived.branch, life: "archived" },
  ];
  await service.captain.views.save(VIEWS.sortie, sortieKey(sortie.mission, "away"), { state: sortie, seq: 1, revision: 0 });
  await service.killAndRestart();

  await waitFor("the archived Pod's checkout to go", () => !existsSync(archived.worktree));
  const kept = await waitFor("a kept checkout", async () => (await service.call("gc", { remove: false })).kept[0]);
  expect(kept).toMatchObject({ worktree: moved.worktree, reason: expect.stringContaining("draft.txt") });
  await (await service.turn(staying)).end();
});
