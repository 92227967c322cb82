import { expect, it } from "vitest";
import { chooseReplicas } from "./replicas.ts";

it.each([
  [{ version: "2.9.10" }, undefined, 1],
  [{ version: "2.12.1" }, "", 1],
  [{ version: "2.10.23", cluster: "c" }, undefined, 3],
  [{ version: "2.11.0", cluster: "c" }, "5", 5],
  [{ version: "2.9.10", cluster: "c" }, " 1 ", 1],
])("on %j, asked for %j, keeps %i", (server, asked, replicas) => {
  expect(chooseReplicas(server, asked)).toBe(replicas);
});

it.each([
  [{ version: "2.9.25", cluster: "c" }, undefined, /Upgrade every server to 2.10.23 or later, or set FLEET_NATS_REPLICAS=1/],
  [{ version: "2.10.22", cluster: "c" }, "3", /2.10.22 is not safe with 3 replicas/],
  [{ version: "2.12.1" }, "3", /in no cluster/],
  [{ version: "2.12.1", cluster: "c" }, "two", /Set it to 1, 3 or 5/],
])("on %j, asked for %j, refuses", (server, asked, message) => {
  expect(() => chooseReplicas(server, asked)).toThrow(message);
});
