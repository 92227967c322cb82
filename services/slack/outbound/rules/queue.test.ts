import { expect, it } from "vitest";
import { add, CLAIM_MS, evolve, next } from "./queue.ts";

const job = (key, thread, kind = "entry", edit = false) => ({ key, thread, content: { kind }, edit, notBefore: 0 });
const added = (...fields) => ({ type: "added", channel: "C1", job: job(...fields) });
const claimed = (key) => ({ type: "claimed", id: "claim", key });
const released = (result, more) => ({ type: "released", outcome: { result, ...more } });
const given = (...events) => events.reduce((queue, event) => evolve(queue, event, 1000), null);

function order(queue) {
  const first = next(queue, 1000);
  return first?.key ? [first.key, ...order(evolve(evolve(queue, claimed(first.key), 1000), released("done"), 1000))] : [];
}

it("sends a card's thread first, in order, then other posts, then status edits, and archives last", () => {
  const queue = given(
    added("archive", undefined, "archive"),
    added("status", "a", "status", true),
    added("a1", "a"),
    added("b1", "b"),
    added("card", "b", "request"),
    added("b2", "b"),
    added("decided", "a", "request", true),
  );
  expect(order(queue)).toEqual(["b1", "card", "decided", "a1", "b2", "status", "archive"]);
});

it("holds a thread behind its failed post, and lets other threads pass", () => {
  const queue = given(added("a1", "a"), added("a2", "a"), added("b1", "b"), claimed("a1"), released("failed", { unsure: false }));
  expect(order(queue)).toEqual(["b1"]);
});

it("edits while posts are limited", () => {
  const queue = given(added("a1", "a"), added("status", "a", "status", true), claimed("a1"), released("limited", { until: 9000 }));
  expect(order(queue)).toEqual(["status"]);
});

it("merges changes to a waiting card, and sends again one that changed in flight", () => {
  expect(add(given(added("card", "a", "request")), "C1", job("card", "a", "request"))).toEqual([]);
  const inFlight = [added("card", "a", "request"), claimed("card")];
  const queue = given(...inFlight, ...add(given(...inFlight), "C1", job("card", "a", "request")), released("done"));
  expect(queue.jobs).toMatchObject([{ key: "card", edit: true }]);
});

it("waits out a dead instance's claim, and then doubts its post", () => {
  const queue = given(added("a1", "a"), claimed("a1"));
  expect(next(queue, 2000)).toBe(1000 + CLAIM_MS);
  expect(evolve(queue, claimed("a1"), 1000 + CLAIM_MS).jobs).toMatchObject([{ unsureSince: 1000 }]);
});

it("keeps its doubt through clear failures, until the post is known to be absent", () => {
  const doubted = [
    added("a1", "a"),
    claimed("a1"),
    released("failed", { unsure: true }),
    claimed("a1"),
    released("failed", { unsure: false }),
  ];
  expect(given(...doubted).jobs[0].unsureSince).toBe(1000);
  expect(given(...doubted, claimed("a1"), released("absent")).jobs[0].unsureSince).toBeNull();
});
