import fc from "fast-check";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { Repository } from "../../test/harness/repository.ts";
import { Name } from "../protocol/names.ts";
import { addProject, nameOfSource } from "./add-project.ts";
import { readConfig } from "./config-file.ts";
import { Home } from "./home.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "fleet-add-")));
const repository = new Repository(join(root, "café api"), { files: { "src/a.txt": "a\n" } });
afterAll(() => rmSync(root, { recursive: true, force: true }));

function homeWith(text) {
  const home = new Home(mkdtempSync(join(root, "home-")));
  if (text !== undefined) writeFileSync(home.configFile, text);
  return home;
}
const add = (home, source, name) => addProject(home, { source, name }, root, { PATH: process.env.PATH });

describe("adding a project", () => {
  it.each([
    ["no file", undefined],
    ["only comments", "# first\n"],
    ["an empty section", "# first\nprojects: # second\n"],
    ["an empty map", "projects: {} # first\n"],
    ["other projects", "# first\nprojects:\n  # second\n  web: { source: acme/web } # third\npollSeconds: 5\n"],
    ["a BOM and CRLF", "\ufeff# first\r\nprojects:\r\n  web:\r\n    source: acme/web # second\r\n"],
  ])("keeps the comments and settings of a home with %s", async (_, text) => {
    const home = homeWith(text);
    const before = readConfig(home.configFile);
    expect(await add(home, "acme/api")).toEqual({ name: "api", source: "acme/api", added: true });
    const after = readConfig(home.configFile);
    expect(after).toEqual({ ...before, projects: { ...before.projects, api: expect.objectContaining({ source: "acme/api" }) } });
    for (const comment of text?.match(/# \w+/g) ?? []) expect(readFileSync(home.configFile, "utf8")).toContain(comment);
  });

  it("makes a path absolute, and takes a bare repository", async () => {
    const home = homeWith();
    expect(await add(home, "café api/copy/")).toMatchObject({ name: "copy", source: repository.path });
    expect(await add(home, "./café api/origin.git", "007")).toMatchObject({ name: "007", source: repository.origin });
    expect(readConfig(home.configFile).projects["007"].source).toBe(repository.origin);
  });

  it("changes nothing the second time, and refuses another source under the name", async () => {
    const home = homeWith();
    await add(home, "acme/api");
    expect(await add(home, "acme/api")).toMatchObject({ added: false });
    expect(await add(home, "other/API")).toMatchObject({ refused: "project-exists" });
  });

  it.each([
    ["plain", undefined, "not-a-repository"],
    ["café api/copy/src", undefined, "not-a-repository"],
    ["./missing", undefined, "not-a-repository"],
    ["--upload-pack=x:y", undefined, "not-a-repository"],
    ["https://user:secret@example.com/a.git", undefined, "secret-in-source"],
    ["acme/api", "../x", "invalid-name"],
    ["acme/api", "a.b.>", "invalid-name"],
  ])("refuses %s named %s, and leaves the file alone", async (source, name, refused) => {
    mkdirSync(join(root, "plain"), { recursive: true });
    const home = homeWith("# mine\n");
    expect(await add(home, source, name)).toMatchObject({ refused });
    expect(readFileSync(home.configFile, "utf8")).toBe("# mine\n");
  });

  it("names a project after its source", () => {
    const sources = ["git@github.com:acme/next.js.git", "https://github.com/acme/api/", "/srv/Café app/.git"];
    expect(sources.map(nameOfSource)).toEqual(["next-js", "api", "Cafe-app"]);
    const isSafe = (source) => nameOfSource(source) === "" || Name.safeParse(nameOfSource(source)).success;
    fc.assert(fc.property(fc.string({ unit: "grapheme", maxLength: 100, size: "max" }), isSafe), { seed: 1 });
  });
});
