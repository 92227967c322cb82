import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { planInstall } from "../../../deploy/install-servers.js";
import { Home } from "../../../shared/runtime/home.ts";
import { writeFiles } from "../../../test/harness/repository.ts";
import { natsConfig } from "../supervisor/servers.ts";
import { suggestCommands } from "./suggestions.ts";

const withTest = (test) => JSON.stringify({ scripts: { test } });

it.each([
  [{ "package.json": withTest("vitest"), "pnpm-lock.yaml": "" }, "pnpm install --frozen-lockfile", "pnpm test"],
  [{ "package.json": withTest('echo "Error: no test specified" && exit 1'), "package-lock.json": "" }, "npm ci", undefined],
  [{ "package.json": "{ broken", "package-lock.json": "", Makefile: "check: all\n" }, "npm ci", "make check"],
  [{ "go.mod": "" }, "go mod download", "go test ./..."],
  [{ Makefile: "test := 1\n" }, undefined, undefined],
])("suggests commands for %j", (files, setup, verify) => {
  const folder = mkdtempSync(join(tmpdir(), "fleet-suggest-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  expect(suggestCommands(folder)).toEqual({ setup, verify });
});

it("keeps Debian from running a server that it installs, and leaves the machine's own alone", () => {
  const { before, install, after } = planInstall("apt-get", ["nats-server", "bwrap"], true);
  expect(before.map((words) => words.join(" "))).toContain("systemctl mask --runtime nats-server");
  expect(install.slice(-2)).toEqual(["nats-server", "bubblewrap"]);
  expect(after.at(-1).join(" ")).toBe("systemctl disable --now nats-server");
  expect([before, after].join()).not.toContain("redis");
});

it.each([
  ["nats-server: v2.9.10", undefined],
  ["nats-server: v2.10.0", "always"],
  ["nats-server: v3.0.1", "always"],
])("has %s sync to disk: %s", (version, interval) => {
  const wiring = { home: new Home("/home"), ports: {}, credentials: { nats: {} } };
  expect(JSON.parse(natsConfig(wiring, [], version)).jetstream.sync_interval).toBe(interval);
});
