import fc from "fast-check";
import { expect, it } from "vitest";
import { resolveAddressee } from "./addressees.ts";

const sortie = (project, ...pods) => ({
  project,
  state: "active",
  rounds: [{ pods: pods.map(([name, life = "live"]) => ({ name, life })) }],
});
const sorties = [sortie("api", ["worker"], ["old", "archived"]), sortie("web", ["worker"])];
const mission = {
  members: [
    { role: "guest", name: "ci" },
    { role: "council", name: "U0LEAD" },
  ],
};
const resolve = (to) => resolveAddressee(to, { specialists: { security: {} } }, mission, sorties, "web");

const FORMS = {
  "captain.api": ["api", "captain.api", "captain:api"],
  "captain.web": ["web", "captain"],
  "pod.api/worker": ["api/worker", "pod.api/worker"],
  "pod.web/worker": ["worker", "pod:worker"],
  "specialist.security": ["security"],
  "guest.ci": ["ci", "guest.ci"],
  "council.U0LEAD": ["U0LEAD"],
};

it("finds an addressee in any case and spacing, and prefers the writer's own project", () => {
  const form = fc.constantFrom(...Object.entries(FORMS).flatMap(([address, forms]) => forms.map((each) => [each, address])));
  const written = form.chain(([text, address]) => fc.tuple(fc.mixedCase(fc.constant(text)), fc.constant(address)));
  fc.assert(
    fc.property(written, fc.constantFrom("", "@", " @", "\t"), fc.constantFrom("", " ", "\r\n"), ([text, address], before, after) => {
      expect(resolve(before + text + after)).toBe(address);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it("gives only someone who is present, or a refusal, for any text", () => {
  const piece = fc.constantFrom("api", "pod", "worker", "old", "captain", ".", "/", ":", "@", "*", ">", "../", "constructor", "名前");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 4 }), (pieces) => {
      const found = resolve(pieces.join(""));
      expect([...Object.keys(FORMS), "unknown-addressee", "agent-retired"]).toContain(found.refused ?? found);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
