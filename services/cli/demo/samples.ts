import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Format, FORMATS } from "./story.ts";

export type Files = Record<string, string>;

const manifest = (name: string): string => `${JSON.stringify({ name, private: true, type: "module" }, null, 2)}\n`;

const check = (unit: string, title: string, call: string, expected: string): string => `import assert from "node:assert/strict";
import { test } from "node:test";
import { ${unit} } from "../src/${unit}.js";

test("${title}", () => {
  assert.deepEqual(${call}, ${expected});
});
`;

const ITEMS = '[{ name: "Tea", cents: 450 }, { name: "Cake", cents: 800 }]';

/** The sample repositories as they start. */
export const SAMPLES: Record<string, { description: string; files: Files }> = {
  api: {
    description: "The shop's orders service",
    files: {
      "package.json": manifest("api"),
      "README.md": "# Orders\n\nAn order has an `id` and `items`.\n",
      "src/order.js": "export const order = (id, items) => ({ id, items });\n",
      "test/order.test.js": check("order", "an order keeps its id", `order(7, ${ITEMS}).id`, "7"),
    },
  },
  web: {
    description: "The shop's storefront",
    files: {
      "package.json": manifest("web"),
      "src/receipt.js": "export const receipt = (order) => order.items.map((item) => item.name);\n",
      "test/receipt.test.js": check("receipt", "a receipt lists the items", `receipt({ items: ${ITEMS} })[0]`, '"Tea"'),
    },
  },
};

/** What each Pod is asked for, and what it then commits. */
export const TASKS: Record<string, { subject: string; brief(format: Format): string; files(format: Format): Files }> = {
  total: {
    subject: "Give each order a total",
    brief: (format) => `In src/order.js, add a total as ${FORMATS[format].words}, with a test.`,
    files: (format) => ({
      "src/order.js": `const sum = (items) => items.reduce((cents, item) => cents + item.cents, 0);

export const order = (id, items) => ({ id, items, total: ${format === "cents" ? "sum(items)" : "(sum(items) / 100).toFixed(2)"} });
`,
      "test/total.test.js": check("order", "an order has a total", `order(7, ${ITEMS}).total`, FORMATS[format].example),
    }),
  },
  docs: {
    subject: "Describe the total",
    brief: (format) => `In README.md, describe the total as ${FORMATS[format].words}.`,
    files: (format) => ({
      "README.md": `# Orders\n\nAn order has an \`id\`, \`items\` and a \`total\`, which is ${FORMATS[format].words}: \`${FORMATS[format].example}\`.\n`,
    }),
  },
  receipt: {
    subject: "Show the total on the receipt",
    brief: (format) => `In src/receipt.js, show the total, which comes as ${FORMATS[format].words}.`,
    files: (format) => ({
      "src/receipt.js": `export const receipt = (order) => [
  ...order.items.map((item) => item.name),
  "Total: $" + ${format === "cents" ? "(order.total / 100).toFixed(2)" : "order.total"},
];
`,
      "test/total.test.js": check(
        "receipt",
        "a receipt ends with the total",
        `receipt({ items: [], total: ${FORMATS[format].example} })`,
        '["Total: $12.50"]',
      ),
    }),
  },
};

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content);
  }
}
