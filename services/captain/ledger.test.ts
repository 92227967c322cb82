import { afterAll, afterEach, beforeAll, expect, it, vi } from "vitest";
import { TestHost } from "../../test/harness/test-host.ts";
import { ProjectConfig } from "../../shared/protocol/config.ts";
import { ring } from "./doorbell.ts";
import { DeposedError, ProjectLedger } from "./ledger.ts";
import { openSortie } from "./rules/sorties.ts";

const bench = new TestHost();
const ledgers = [];

beforeAll(() => bench.start());
afterEach(() => Promise.all(ledgers.splice(0).map((ledger) => ledger.close())));
afterAll(() => bench.stop());

async function seize(project, holder) {
  const ledger = await ProjectLedger.seize(bench.bus, project, holder, () => {});
  ledgers.push(ledger);
  return ledger;
}

const open = (ledger, mission) =>
  ledger.commit(
    mission,
    () => ({ name: "api", config: ProjectConfig.parse({ source: "/srv/api" }), now: Date.now(), requestId: (key) => key }),
    (draft) => openSortie(draft, { title: "Add it", askedBy: "lead", worktree: "/w", cleared: true }),
    async () => {},
  );

/** The next append is stored, then `meanwhile` runs, and the writer hears only that its time is up. */
function loseNextAnswer(meanwhile = () => {}) {
  const { streams } = bench.bus;
  const addAfter = vi.spyOn(streams, "addAfter").mockImplementationOnce(async (...append) => {
    addAfter.mockRestore();
    await streams.addAfter(...append);
    await meanwhile();
    throw new Error("TIMEOUT");
  });
}

it("counts an append whose answer was lost, once", async () => {
  const ledger = await seize("alone", "first");
  loseNextAnswer();
  await open(ledger, "m1");
  expect((await seize("alone", "second")).open("m1").rounds).toHaveLength(1);
});

it("never gives two Captains one epoch, though the first is overtaken while it seizes the ledger", async () => {
  let second;
  loseNextAnswer(async () => (second = await seize("seized", "second")));
  const first = await seize("seized", "first");
  expect([second.project.epoch, first.project.epoch]).toEqual([2, 3]);
  await expect(open(second, "m1")).rejects.toThrow(DeposedError);
});

it("deposes a Captain that finds a successor's epoch after its own append, and keeps that append", async () => {
  const first = await seize("overtaken", "first");
  let second;
  loseNextAnswer(async () => (second = await seize("overtaken", "second")));
  await expect(open(first, "m1")).rejects.toThrow(DeposedError);
  await expect(open(first, "m2")).rejects.toThrow(DeposedError);
  await open(second, "m3");
  expect(second.project.open).toEqual(["m1", "m3"]);
});

it("keeps a replaced Captain from dismissing a ring for a mission that it does not have open", async () => {
  const ledger = await seize("rung", "first");
  await seize("rung", "second");
  await expect(ring({ ledger, bus: bench.bus }, { kind: "mission", id: "m1" }, 1)).rejects.toThrow(DeposedError);
});
