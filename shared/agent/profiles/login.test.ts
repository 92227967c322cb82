import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { Secrets } from "../../runtime/secrets.ts";
import { syncLogin } from "./login.ts";

let root, source, copy, secrets;
const login = (token, more) => JSON.stringify({ oauth: { refreshToken: `${token}-token`, expiresAt: token.length, ...more } });
const sync = () => syncLogin({ source, path: ".agent/login.json" }, join(root, "home"), secrets);
const both = () => [source, copy].map((file) => readFileSync(file, "utf8"));

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "fleet-test-"));
  [source, copy, secrets] = [join(root, "login.json"), join(root, "home/.agent/login.json"), new Secrets()];
  mkdirSync(join(root, "home"));
  writeFileSync(source, login("first"));
  sync();
});
afterEach(() => rmSync(root, { recursive: true }));

it("carries a renewed token back to the person, and redacts both", () => {
  writeFileSync(copy, login("second"));
  sync();
  expect(both()).toEqual([login("second"), login("second")]);
  expect(secrets.redact("first-token second-token")).toBe("[redacted] [redacted]");
});

it("prefers the person's new login to the copy's", () => {
  writeFileSync(copy, login("second"));
  writeFileSync(source, login("theirs"));
  sync();
  expect(both()).toEqual([login("theirs"), login("theirs")]);
});

it.each([login("second", { server: "https://example.com" }), login("second", { refreshToken: "" }), "{", "{}"])(
  "does not carry back %s",
  (text) => {
    writeFileSync(copy, text);
    sync();
    expect(both()[0]).toBe(login("first"));
  },
);

it("does not follow a link in the copy's place", () => {
  writeFileSync(join(root, "other.json"), login("other"));
  rmSync(copy);
  symlinkSync(join(root, "other.json"), copy);
  sync();
  expect(both()).toEqual([login("first"), login("first")]);
});

it("removes the copy when the person logs out", () => {
  rmSync(source);
  sync();
  expect(existsSync(copy)).toBe(false);
});
