import { buildSync } from "esbuild";
import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { describe, expect, it } from "vitest";
import { processesWith } from "../../../test/harness/test-host.ts";
import { waitFor } from "../../../test/harness/wait.ts";
import { bubblewrapArguments } from "./bubblewrap.ts";
import { ProcessTree } from "./process-tree.ts";

function bundled(script) {
  const stdin = { contents: `import { ProcessTree } from "./process-tree.ts"; ${script}`, resolveDir: import.meta.dirname };
  return buildSync({ stdin, bundle: true, platform: "node", write: false }).outputFiles[0].text;
}

describe.each([
  ["in the sandbox", ["bwrap", ...bubblewrapArguments([], "/")]],
  ["with the sandbox off", undefined],
])("%s", (_name, sandbox) => {
  /** A program with a child in a session of its own, as agents start their shells. */
  function family(script = 'setsid sleep "$MARK" & sleep "$MARK"') {
    const mark = `100.${randomInt(1e9)}`;
    const options = { argv: ["sh", "-c", script], directory: "/", env: { PATH: process.env.PATH, MARK: mark }, sandbox };
    const until = (count) => waitFor(`${count} processes`, () => processesWith(`sleep ${mark}`).length === count, 10_000);
    return { options, until };
  }

  it("kill ends children too", async () => {
    const { options, until } = family();
    const tree = new ProcessTree(options);
    await until(2);
    expect(await tree.kill()).toBe(137);
    await until(0);
  });

  it("kill leaves nothing, at whatever moment of the start it comes", async () => {
    const { options, until } = family('exec sleep "$MARK"');
    for (let moment = 0; moment < 100; moment++) {
      const tree = new ProcessTree(options);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, moment / 50);
      expect(await tree.kill()).not.toBe(0);
    }
    await until(0);
  });

  it("kill ends a program that has signalled its own group", async () => {
    const { options, until } = family('trap "" TERM; kill 0; sleep "$MARK"');
    const tree = new ProcessTree(options);
    await until(1);
    expect(await tree.kill()).toBe(137);
    await until(0);
  });

  it("what a program leaves running ends with it", async () => {
    const { options, until } = family('sleep "$MARK" & read line; exit 3');
    const tree = new ProcessTree(options);
    await until(1);
    expect(await tree.finish()).toBe(3);
    await until(0);
  });

  it("nothing outlives a service that is killed", async () => {
    const { options, until } = family();
    const service = spawn(process.execPath, ["-e", bundled(`new ProcessTree(${JSON.stringify(options)});`)], { stdio: "ignore" });
    await until(2);
    service.kill("SIGKILL");
    await until(0);
  });

  it("a service that has too many files open says so, and lives on", () => {
    const script = bundled(`console.log("full");
      try { for (;;) require("node:fs").openSync("/dev/null") } catch {}
      try { new ProcessTree(${JSON.stringify(family().options)}) } catch ({ message }) { console.log(message) }`);
    const output = execFileSync("sh", ["-c", 'ulimit -n 100; exec "$@"', "sh", process.execPath, "-e", script], { encoding: "utf8" });
    expect(output).toContain("too many files open");
  });
});
