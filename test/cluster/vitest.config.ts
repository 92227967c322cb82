import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    name: "cluster",
    include: ["test/cluster/*.test.ts"],
    globalSetup: ["test/cluster/network.ts", "test/harness/build.ts"],
    testTimeout: 120_000,
    hookTimeout: 180_000,
    bail: 1,
    reporters: "verbose",
  },
});
