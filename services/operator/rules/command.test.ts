import fc from "fast-check";
import { expect, it } from "vitest";
import { Config } from "../../../shared/protocol/config.ts";
import { parseCommand } from "./command.ts";

const config = Config.parse({ projects: { API: { source: "a" } } });

it.each([
  ["Status", { verb: "status" }],
  ["@operator what’s the status?", { verb: "status" }],
  ["what is the status of this mission?", { verb: "status" }],
  ["How's it going?", { verb: "status" }],
  ["any updates on m12ab?", { verb: "status", mission: "m12ab" }],
  ["status of api", { verb: "status", project: "API" }],
  ["what's waiting on me?", { verb: "inbox" }],
  ["list projects", { verb: "projects" }],
  ["HELP", { verb: "help" }],
  ["please stop!", { verb: "stop" }],
  ["stop `m0123456789` —pod worker", { verb: "stop", mission: "m0123456789", pod: "worker" }],
  ["archive this mission", { verb: "archive" }],
  ["archive api", { verb: "archive", project: "API" }],
  ["leave --project gone", { verb: "leave", project: "gone" }],
  ["join mission m12ab", { verb: "join", mission: "m12ab" }],
])("reads %j", (text, command) => expect(parseCommand(config, text)).toEqual(command));

it.each([
  "stop retrying",
  "status page",
  "archive old orders",
  "help users log in",
  "leave it as it is",
  "leave it",
  "stopwatch",
  "approved",
  "in api: status",
])("takes %j for work", (text) => expect(parseCommand(config, text)).toBeUndefined());

it("takes no sentence that goes on after a verb for a command", () => {
  const words = fc.array(fc.constantFrom("the", "api", "tests", "m12ab", "from", "failing", "endpoint"), { minLength: 3 });
  fc.assert(
    fc.property(fc.mixedCase(fc.constantFrom("stop", "archive", "status", "leave", "join", "help")), words, (verb, rest) => {
      expect(parseCommand(config, [verb, ...rest].join(" "))).toBeUndefined();
    }),
    { seed: 1, numRuns: 300 },
  );
});
