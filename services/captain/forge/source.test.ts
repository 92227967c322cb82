import fc from "fast-check";
import { expect, it } from "vitest";
import { addressOf, repositoryAt, shorthandOf } from "./source.ts";

const API = "https://api.github.com";
const SETTINGS = { seed: 1, numRuns: 300 };
const name = fc.stringMatching(/^[a-z][a-z0-9-]{0,12}\/[A-Za-z][\w-]{0,12}(\.js)?$/);
const ending = fc.constantFrom("", ".git", "/", ".git/");
const form = fc.constantFrom("https://HOST/", "https://user:secret@HOST/", "git@HOST:", "ssh://git@HOST:22/", "HOST:/");

it("reads the same repository from every way to write its remote", () => {
  fc.assert(
    fc.property(name, form, fc.mixedCase(fc.constant("github.com")), ending, (repository, start, host, end) => {
      expect(repositoryAt(start.replace("HOST", host) + repository + end, API)).toEqual({ name: repository, page: false });
      for (const prefix of ["", `${host}/`]) expect(shorthandOf(prefix + repository + end, API)).toBe(repository);
    }),
    SETTINGS,
  );
});

it("takes no other host for GitHub, which would give it the token", () => {
  const host = fc.constantFrom("github.com.example.com", "example-github.com", "github.com@example.com", "githubxcom");
  fc.assert(
    fc.property(name, form, host, ending, (repository, start, other, end) => {
      expect(repositoryAt(start.replace("HOST", other) + repository + end, API)).toBeUndefined();
    }),
    SETTINGS,
  );
});

it("takes any password out of a URL, unchanged", () => {
  fc.assert(
    fc.property(fc.string({ unit: "grapheme", minLength: 1 }), (password) => {
      expect(addressOf(`https://user:${encodeURIComponent(password)}@example.com/api.git`, "/")).toEqual({
        url: "https://example.com/api.git",
        local: false,
        login: { username: "user", password },
      });
    }),
    SETTINGS,
  );
});
