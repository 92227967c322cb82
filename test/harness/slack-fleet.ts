// A fleet with the Slack stand-in, for one test file. A bot message that no test waited for fails the test.
import { afterAll, afterEach, beforeAll } from "vitest";
import { startFleet } from "./fleet.ts";
import { LEAD, startSlack, textOf } from "./slack.ts";

/** `options` may be a function of the stand-in, and gives `{config, env}`. Gives `{slack, fleet}` to `ready` before the first test. */
export function withSlackFleet(ready, options = async () => ({})) {
  let slack, fleet;
  beforeAll(async () => {
    slack = await startSlack();
    const { config, env } = await options(slack);
    fleet = await startFleet({ config: { council: [LEAD], slack: { apiUrl: slack.apiUrl }, ...config }, env: { ...slack.env, ...env } });
    await slack.connected();
    await ready({ slack, fleet });
  });
  afterEach(() => slack.expectNothingElse());
  afterAll(() => slack.close());

  /** Waits for a thread's status card, and gives the thread with `status`, `mission` and the Captain's first `turn`. */
  async function begun(thread, project = "api") {
    const status = await slack.posted(thread, /mission `m\w+`$/);
    const [, mission] = /mission `(m\w+)`$/.exec(textOf(status));
    return { ...thread, status, mission, turn: await fleet.captain(mission, project).turn() };
  }

  const begin = async ({ project = "api", text = "add a health endpoint", ...who } = {}) =>
    begun(await slack.mention({ ...who, text: `in ${project}: ${text}` }), project);

  /** The Captain proposes a plan and keeps its turn. Gives the card. */
  async function propose(thread, plan = "One Pod makes the change.") {
    await thread.turn.must("propose_plan", { plan });
    return slack.posted(thread, "Plan for");
  }

  return { begin, begun, propose };
}
