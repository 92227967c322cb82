/**
 * Linked into the services of a test-only build. It wraps the adapters through which every effect passes, and asks the test
 * (control.ts) before and after each one. The test can kill or pause the process while it waits, or answer with an order:
 * `repeat` does the effect twice, and `lose` hides that it succeeded.
 */
import { connect } from "node:net";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { Switchboard, UnreachableError } from "../../shared/bus/calls.ts";
import { Streams } from "../../shared/bus/streams.ts";
import { Fence } from "../../shared/git/fence.ts";
import { Git } from "../../shared/git/run.ts";

const WRITING_GIT = /^(push|fetch|update-ref|commit-tree|checkout|read-tree|symbolic-ref|worktree|branch|config|reset)$/;

const service = basename(process.argv[1], ".mjs");
const waiting = new Map();
let count = 0;

const control = connect({ port: Number(process.env.FLEET_TRIPWIRE_PORT), host: "127.0.0.1", noDelay: true });
createInterface({ input: control })
  .on("error", () => process.exit(1))
  .on("line", (line) => {
    const { id, order } = JSON.parse(line);
    waiting.get(id)(order);
    waiting.delete(id);
  });

function ask(point) {
  control.write(`${JSON.stringify({ id: ++count, service, pid: process.pid, ...point })}\n`);
  return new Promise((resolve) => waiting.set(count, resolve));
}

/** `kind` is the sort of effect, and `name` tells those of a kind apart. `lost` is what the caller sees when no answer comes. */
async function trip(kind, name, effect, { repeatable = false, lost } = {}) {
  const order = await ask({ kind, name, phase: "before", accepts: repeatable ? "repeat" : undefined });
  if (order === "repeat") await effect();
  const result = await effect();
  return (await ask({ kind, name, phase: "after", accepts: lost && "lose" })) === "lose" ? lost() : result;
}

function wrap(object, method, around) {
  const original = object[method];
  if (typeof original !== "function") throw new Error(`There is no ${method} to wrap.`);
  object[method] = function (...args) {
    return around((...changed) => original.apply(this, changed.length > 0 ? changed : args), ...args);
  };
}

const throwing = (error) => () => Promise.reject(error);
const noAnswer = throwing(new Error("TIMEOUT"));

wrap(Streams.prototype, "add", (add, subject, record, id) => {
  const [, area] = subject.split(".");
  const isEntry = ["mission", "address", "arbitration"].includes(area);
  const name = isEntry ? (record.kind ?? "message") : area;
  return trip(isEntry ? "channel entry" : "queue or transcript", name, add, { repeatable: Boolean(id), lost: noAnswer });
});

wrap(Streams.prototype, "addAfter", (addAfter, subject, record, last) => {
  const [, area, name] = subject.split(".");
  if (area === "view") return trip("view", name, addAfter, { lost: noAnswer });
  const { type, event } = record.events.find((each) => each.type !== "said") ?? record.events[0];
  // Readers ignore the extra field. It lets the checker tell from the stream alone which process wrote a decision.
  const signed = () => addAfter(subject, { ...record, writer: process.pid }, last);
  return trip("ledger append", `${name} ${event?.type ?? type}`, signed, { lost: noAnswer });
});

wrap(Streams.prototype, "consume", (consume, stream, name, filter, handle) =>
  consume(stream, name, filter, (message) => trip("delivery", name, () => handle(message), { repeatable: true })),
);

wrap(Switchboard.prototype, "call", (call, callee, method) =>
  trip("call", `${callee}.${method}`, call, {
    repeatable: true,
    lost: throwing(new UnreachableError(`The ${callee} service does not answer.`)),
  }),
);

// Its git may have been started ahead, and then does not pass through `exec`.
wrap(Fence.prototype, "move", (move) => trip("local git", "update-ref", move));
wrap(Git.prototype, "exec", (exec, args) => {
  const command = args.find((word) => WRITING_GIT.test(word));
  if (command !== "push") return command ? trip("local git", command, exec) : exec();
  const name = args.some((word) => word.includes(":refs/heads/")) ? "branch" : "fence";
  return trip("git push", name, exec, { lost: () => ({ code: 128, stdout: "", stderr: "fatal: the remote end hung up unexpectedly" }) });
});

wrap(globalThis, "fetch", (fetch, url, { method = "GET" } = {}) => {
  const { pathname } = new URL(url.url ?? url);
  const [, route] = /^\/api\/v3\/repos\/[^/]+\/[^/]+(.*)/.exec(pathname) ?? [];
  if (route === undefined) return trip("Slack call", basename(pathname), fetch);
  return trip("GitHub call", `${method} ${route.replace(/\/([0-9a-f]{40}|\d+)\b/g, "/*")}`, fetch);
});

// Imported late, so that the other services start as quickly as they do in the shipped build.
if (service === "captain" || service === "pod") {
  const { Session } = await import("../../shared/agent/session.ts");
  for (const method of ["open", "prompt"]) wrap(Session.prototype, method, (call) => trip("agent", method, call));
}
if (service === "captain") {
  const { Leases } = await import("../../services/captain/leases.ts");
  wrap(Leases.prototype, "claim", (claim) => trip("lease", "claim", claim, { lost: noAnswer }));
}
