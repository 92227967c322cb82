import { readConfig } from "../../../shared/runtime/config-file.ts";
import type { Context } from "../context.ts";
import { confirm } from "../terminal/prompt.ts";
import { up } from "./up.ts";

const NEXT_STEPS = `Fleet has no project yet. To add one, in another terminal:

  npm link                           once, in Fleet's checkout: puts \`fleet\` on your PATH
  fleet init                         in your repository; or \`fleet project add SOURCE\` anywhere
  fleet ask "Add a health endpoint"
`;

export async function demo({ out, installDir, env }: Context, { yes = false }: { yes?: boolean }): Promise<void> {
  const { runDemo } = await import("../demo/demo.ts");
  await runDemo({ yes, json: out.json, installDir, env });
}

export async function start(context: Context): Promise<void> {
  const { home, out } = context;
  if (!out.json && Object.keys(readConfig(home.configFile).projects).length === 0) {
    out.line(NEXT_STEPS);
    out.line("To see a whole mission first, with no account or key: `npm run demo`, or `fleet demo`.\n");
    if (out.interactive && (await confirm("Run the demo now?"))) {
      await demo(context, {});
      out.line(`\n${NEXT_STEPS}`);
    }
  }
  await up(context, {});
}
