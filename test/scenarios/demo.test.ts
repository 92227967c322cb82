import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { beforeEach, expect, it, onTestFinished } from "vitest";
import { startFleet, waitFor, writeFiles } from "../harness/fleet.ts";
import { quote } from "../harness/turn.ts";

let fleet;
let temporary;
beforeEach(async () => {
  fleet = await startFleet({ up: false });
  mkdirSync((temporary = join(fleet.root, "tëmp files")));
  fleet.env.TMPDIR = temporary;
});

function environmentOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/environ`, "utf8");
  } catch {
    return "";
  }
}

function expectNothingLeft() {
  expect(readdirSync(temporary)).toEqual([]);
  expect(readdirSync(fleet.home)).toEqual(["fleet.yaml"]);
  expect(readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && environmentOf(pid).includes(temporary))).toEqual([]);
}

/** Runs the demo in a terminal, which `script` provides. */
function inTerminal() {
  const command = `exec ${quote(process.execPath)} ${quote(fleet.bin)} demo`;
  const child = spawn("script", ["--quiet", "--return", "--command", command, "/dev/null"], { env: fleet.env });
  onTestFinished(() => void child.kill());
  const terminal = { screen: "", exit: new Promise((resolve) => child.on("close", resolve)) };
  child.stdout.setEncoding("utf8").on("data", (text) => (terminal.screen += text));
  let seen = 0;
  terminal.answer = async (question, keys) => {
    await waitFor(
      () => `${question} after:\n${terminal.screen}`,
      () => question.test(terminal.screen.slice(seen)),
    );
    seen = terminal.screen.length;
    child.stdin.write(keys);
  };
  return terminal;
}

it("runs to two landed pull requests with --yes", async () => {
  const { agent, sandbox, status, histories } = await fleet.json("demo", "--yes");
  expect({ agent, sandbox }).toEqual({ agent: "scripted", sandbox: true });
  expect(status).toMatchObject({
    state: "landed",
    sorties: [
      { project: "api", rounds: [{ pullRequest: { state: "merged" }, pods: [{ name: "total" }, { name: "docs" }] }] },
      { project: "web", rounds: [{ pullRequest: { state: "merged" }, pods: [{ name: "receipt" }] }] },
    ],
  });
  expect(histories.api[0]).toContain("Give each order a total");
  expect(histories.web[0]).toContain("Show the total on the receipt");
  expectNothingLeft();
});

it("follows the person's ruling and lands in order, on a machine where the sandbox does not work", async () => {
  const bin = join(fleet.root, "bin");
  writeFiles(bin, { bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n" });
  chmodSync(join(bin, "bwrap"), 0o755);
  fleet.env.PATH = [bin, fleet.env.PATH].join(delimiter);

  const terminal = inTerminal();
  await terminal.answer(/scripted.*no sandbox.*plan for api.*\[Y\/n\]/s, "\r");
  await terminal.answer(/plan for web.*\[Y\/n\]/s, "Yes\r");
  await terminal.answer(/arbitration.*web holds.*api holds.*\[1\/2\]/s, "2\r");
  await terminal.answer(/Pod total \(scripted\).*Land pull request #1 in api.*\[Y\/n\]/s, "y\r");
  await terminal.answer(/api round 1 .* has landed.*Land pull request #1 in web.*\[Y\/n\]/s, "y\r");
  expect(await terminal.exit).toBe(0);
  expect(terminal.screen).toMatch(/To total: .* a decimal string.*To receipt: .* a decimal string/s);
  expect(terminal.screen).toContain("Both pull requests have landed");
  expectNothingLeft();
});

it("cleans up on Ctrl-C", async () => {
  const terminal = inTerminal();
  await terminal.answer(/\[Y\/n\]/, "\x03");
  expect(await terminal.exit).toBe(130);
  expectNothingLeft();
});
