import { defineConfig } from "vitest/config";

const system = { globalSetup: "test/harness/build.ts", testTimeout: 90_000, hookTimeout: 90_000 };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { name: "unit", include: ["{services,shared}/**/*.test.ts"], testTimeout: 30_000, hookTimeout: 30_000 } },
      { test: { name: "scenarios", include: ["test/scenarios/**/*.test.ts"], ...system } },
      { test: { name: "console", include: ["test/console/**/*.test.ts"], ...system, expect: { poll: { timeout: 30_000 } } } },
      { test: { name: "faults", include: ["test/faults/**/*.test.ts"], ...system, testTimeout: 180_000 } },
      { test: { name: "interop", include: ["test/interop/**/*.test.ts"], ...system, testTimeout: 600_000, hookTimeout: 600_000 } },
    ],
  },
});
