import fc from "fast-check";
import { execFileSync } from "node:child_process";
import { tmpdir } from "node:os";
import { expect, it } from "vitest";
import { isAllowedCommand, needsNoPermission } from "./permission-rules.ts";

const RULES = ["npm test", "git status", ""];

it.each(["npm test", "  npm   'test' -- src/*.ts\n", "npm test 2>&1 && git status", 'npm test -- "a; b"'])("allows %j", (line) => {
  expect(isAllowedCommand(line, RULES)).toBe(true);
});

it.each([
  ...["npm test; rm x", "npm test && rm x", "npm test | sh", "npm test & rm x", "npm test\nrm x", "npm test $(rm x)", "npm test `rm x`"],
  ...["npm test > .bashrc", "npm test <(rm x)", "npm test a#; rm x", "npm tests", "npm", "PATH=. npm test", ""],
])("does not allow %j", (line) => {
  expect(isAllowedCommand(line, RULES)).toBe(false);
});

it("allows no line in which a real shell would run another command", () => {
  const piece = fc.constantFrom("good", "bad", " ", " ", ";", "&&", "||", "|", "&", "'", '"', "\\", "#", "*", "\n", " 2>&1", "(", ")");
  const lines = fc.sample(fc.array(piece, { maxLength: 7 }), { seed: 6, numRuns: 4000 }).map((pieces) => `good ${pieces.join("")}`);
  const allowed = lines.filter((line) => line.includes("bad") && isAllowedCommand(line, ["good"]));
  expect(allowed.length).toBeGreaterThan(50);
  const script = 'good() { :; }; bad() { echo ran; }; for line; do (eval "$line") 2>/dev/null; done; :';
  expect(execFileSync("sh", ["-c", script, "sh", ...allowed, "bad"], { cwd: tmpdir(), encoding: "utf8" })).toBe("ran\n");
});

it("lets through Fleet's tools and the agent's own files, and no command by its title", () => {
  const pod = { directory: "/pods/a", ownRefs: "refs/heads/a" };
  const free = (call, own = pod) => needsNoPermission({ toolCallId: "1", ...call }, own, RULES);
  const edit = (path) => ({ kind: "edit", locations: [{ path }] });
  expect(free({ title: "mcp__fleet__report" })).toBe(true);
  expect(free({ kind: "execute", rawInput: { command: ["/bin/bash", "-lc", "npm test"] } })).toBe(true);
  expect(free(edit("src/a.ts"))).toBe(true);
  expect(free({ kind: "execute", title: "npm test", rawInput: { command: "rm x" } })).toBe(false);
  expect(free({ kind: "execute", title: "mcp__fleet__report" })).toBe(false);
  for (const path of ["../b/a.ts", "/pods/ab", ".git"]) expect(free(edit(path))).toBe(false);
  expect(free(edit("src/a.ts"), { directory: "/pods/a" })).toBe(false);
});
