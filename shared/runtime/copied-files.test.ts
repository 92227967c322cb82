import fc from "fast-check";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { writeFiles } from "../../test/harness/repository.ts";
import { ProjectConfig } from "../protocol/config.ts";
import { readCopiedFiles, secretsIn } from "./copied-files.ts";
import { Home } from "./home.ts";
import { Secrets } from "./secrets.ts";

const secretsOf = (text) => secretsIn([{ path: "file", content: Buffer.from(text) }]).sort();

it("reads files and folders from a local source, or else from the home", async () => {
  const home = new Home(mkdtempSync(join(tmpdir(), "fleet-test-")));
  onTestFinished(() => rmSync(home.root, { recursive: true }));
  writeFiles(home.root, { "source/.env": "local", "files/api/.env": "home", "files/api/certs/a.pem": "a" });
  const read = async (source) => {
    const files = await readCopiedFiles(home, "api", ProjectConfig.parse({ source, copy: ["./.env", "certs/", "missing"] }));
    return files.map(({ path, content }) => `${path}=${content}`);
  };
  expect(await read(home.path("source"))).toEqual([".env=local", "certs/a.pem=a"]);
  expect(await read("acme/api")).toEqual([".env=home", "certs/a.pem=a"]);
});

it.each([
  [
    "a .env saved on Windows",
    '\uFEFFAPI_TOKEN="two plain words"\r\nexport DB_PASS=opensesame # local\r\n',
    ["opensesame", "two plain words"],
  ],
  ["a URL", "DATABASE_URL=postgres://app:swordfish@localhost:5432/app", ["swordfish"]],
  ["a random value under any name", "STRIPE=sk_test_4eC39HqLyjW", ["sk_test_4eC39HqLyjW"]],
  ["JSON", '{"client_secret": "plainwords", "s3_bucket_name": "uploads"}', ["plainwords"]],
  ["a bare key", "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0\n-----END KEY-----\n", ["MIIEvQIBADANBgkqhkiG9w0"]],
  [
    "ordinary settings",
    "# see-chapter-12-first\nNODE_ENV=development\nAPP_URL=http://localhost:3000\nPOSTGRES_PASSWORD=postgres\nS3_BUCKET_NAME=\nMAX_BYTES=1000000000000",
    [],
  ],
])("finds the secrets in %s", (_what, text, secrets) => {
  expect(secretsOf(text)).toEqual(secrets);
});

it("finds a password however its line is written, and redacts it wherever it stands", () => {
  const password = fc.stringMatching(/^[A-Za-z0-9][\w.!*-]{7,40}$/).filter((word) => /\d/.test(word));
  const line = fc.constantFrom(
    "DB_PASSWORD=%",
    'export API_KEY="%"',
    "\uFEFFTOKEN = '%' # ours",
    '{"secret": "%"}',
    "URL=redis://u:%@db/0",
  );
  fc.assert(
    fc.property(password, line, fc.constantFrom("", "\n", "\r\n"), fc.string(), (value, form, end, around) => {
      const secrets = new Secrets();
      secrets.add(...secretsIn([{ path: ".env", content: Buffer.from(form.replace("%", value) + end) }]));
      expect(secrets.redact(`${around}${value}${value}${around}`)).not.toContain(value);
    }),
    { seed: 1, numRuns: 300 },
  );
});
