import js from "@eslint/js";
import { createNodeResolver, importX } from "eslint-plugin-import-x";
import globals from "globals";
import typescript from "typescript-eslint";

const SERVICES = ["operator", "captain", "pod", "council", "slack", "gateway", "cli"];

/** Each outside package that reaches the world has one home. */
const HOMES = {
  "shared/bus": ["nats"],
  "shared/git": ["simple-git"],
  "services/captain/forge": ["octokit"],
  "services/slack": ["@slack/*"],
};
const foreignTo = (home) => ({
  patterns: Object.entries(HOMES)
    .filter(([folder]) => folder !== home)
    .map(([folder, names]) => ({ regex: `^(${names.join("|").replaceAll("*", ".*")})$`, message: `Use it through ${folder}.` })),
});

export default typescript.config(
  { ignores: ["dist", ".cache"] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["services/**/*.{ts,tsx}", "shared/**/*.ts"],
    ignores: ["**/*.test.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "import-x": importX },
    settings: { "import-x/extensions": [".ts", ".tsx"], "import-x/resolver-next": [createNodeResolver({ extensions: [".ts", ".js"] })] },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-misused-promises": "error",
      "import-x/no-cycle": ["error", { ignoreExternal: true }],
      "import-x/no-restricted-paths": [
        "error",
        {
          zones: [
            ...SERVICES.map((name) => ({ target: `services/${name}`, from: "services", except: [name] })),
            { target: "shared", from: "services" },
            { target: "shared/protocol", from: "shared", except: ["protocol"] },
            { target: ["services", "shared"], from: "test" },
          ],
        },
      ],
      "no-restricted-imports": ["error", foreignTo()],
      "no-restricted-properties": ["error", { object: "process", property: "env", message: "Only main.ts reads the environment." }],
    },
  },
  ...Object.keys(HOMES).map((home) => ({ files: [`${home}/**/*.ts`], rules: { "no-restricted-imports": ["error", foreignTo(home)] } })),
  {
    files: ["services/gateway/console/browser/**/*.{ts,tsx}"],
    rules: {
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: "/shared/", allowTypeImports: true, message: "The browser takes only types." }] },
      ],
      "no-restricted-syntax": ["error", { selector: "JSXAttribute[name.name=dangerouslySetInnerHTML]", message: "Text is never HTML." }],
    },
  },
  { files: ["services/**/main.ts"], rules: { "no-restricted-properties": "off" } },
  {
    files: ["services/**/rules/**/*.ts", "services/**/{decide,evolve}.ts"],
    ignores: ["**/*.test.ts"],
    rules: {
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: "^(?!\\./|zod$|(\\.\\./)+shared/protocol/)", message: "Rules are pure." }] },
      ],
      "no-restricted-globals": ["error", "Date", "process", "crypto"],
    },
  },
);
