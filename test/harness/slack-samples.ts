// One of every card, drawn from sample data.
import { arbitrationCard } from "../../services/slack/cards/arbitration.ts";
import { decisionForm } from "../../services/slack/cards/form.ts";
import { homeView } from "../../services/slack/cards/home.ts";
import { entryPost } from "../../services/slack/cards/post.ts";
import { reader } from "../../services/slack/cards/reader.ts";
import { reminder, requestCard, requestDocument } from "../../services/slack/cards/request.ts";
import { statusCard } from "../../services/slack/cards/status.ts";

const at = Date.UTC(2027, 0, 4, 9, 30);
const mission = "m4f1c09be72";
const council = ["U0LEAD"];
const url = "https://github.com/example/api/pull/41";
const checks = ["test", "lint", "build"].map((name) => ({ name, state: "passed" }));

const PLAN = `Add \`GET /health\`, which answers **200** when the database responds and **503** otherwise.

1. **endpoint**: the route in \`src/health.ts\`, with tests
2. **probes**: readiness and liveness probes in \`deploy/api.yaml\``;

/** `say` may replace each text that comes from a person, an agent or a repository. */
export function sampleCards(say = (text) => text) {
  const request = (kind, title, effect, body, more = {}) => ({
    id: "r1",
    kind,
    mission,
    project: "api",
    revision: "9c41e7a2d0",
    title: say(title),
    effect: say(effect),
    body: say(body),
    by: { role: "captain", name: "api" },
    state: "open",
    openedAt: at,
    ...more,
  });
  const positions = [
    { project: "api", stance: "hold", text: say("Answer 503, so that load balancers take the instance out.") },
    { project: "web", stance: "hold", text: say("Answer 200 with a status field; our client treats any 5xx as an outage.") },
  ];
  const question = "What does /health answer when the database is down?";
  const arbitration = { id: "a1", mission, question: say(question), parties: ["api", "web"], positions, state: "standing", deadline: at };
  const plan = request("plan", "Add a health endpoint", "Pods start work on round 1 of api.", PLAN);
  const merge = {
    number: 41,
    url,
    checks,
    diffstat: say("src/health.ts      | 28 ++++++\nsrc/health.test.ts | 41 +++++++++\ndeploy/api.yaml    |  9 ++"),
    sinceLastReview: say("src/health.ts      |  3 +-"),
  };
  const fleet = { by: { role: "operator", name: "fleet" } };
  const requests = {
    plan,
    merge: request("merge", "Add a health endpoint", "Squashes #41 into main.", "The database check now gives up after two seconds.", {
      merge,
      revision: "5be01d3c".repeat(5),
    }),
    invitation: request(
      "invitation",
      "Show the API's health",
      "web joins the mission and plans its share.",
      "Show a banner while `/health` fails.",
      { project: "web", by: { role: "captain", name: "web" }, notes: [say("Another sortie is changing src/banner.tsx.")] },
    ),
    question: request(
      "question",
      "Should /health need a token?",
      "The answer goes to the Pod.",
      "Every other route needs one, but probes cannot send it.",
      { by: { role: "pod", name: "endpoint" } },
    ),
    ruling: request("ruling", question, "Both Captains must follow the ruling.", "Both still hold after a rebuttal.", {
      ...fleet,
      parties: ["api", "web"],
      positions,
    }),
    permission: request("permission", "Run a command", "The command runs once, without a sandbox.", "```\ndocker compose up db\n```", {
      by: { role: "pod", name: "probes" },
    }),
    budget: request("budget", "The mission has spent $50", "The mission may spend another $50.", "- api: $38.20\n- web: $12.10", {
      ...fleet,
      parties: ["api", "web"],
    }),
    approved: {
      ...plan,
      state: "approved",
      decision: {
        verdict: "approved",
        by: { id: "U0LEAD", name: "lead", surface: "slack" },
        at,
        text: say("Keep it out of the access log."),
      },
    },
    rejected: {
      ...plan,
      state: "rejected",
      decision: { verdict: "rejected", by: { id: "owner", name: say("owner"), surface: "cli" }, at, text: say("One Pod is enough.") },
    },
    lapsed: { ...plan, state: "lapsed", lapsed: { at, reason: say("The Captain proposed a newer plan.") } },
  };

  const sortie = (project, usd, round) => ({
    project,
    state: "active",
    activeRound: 1,
    requests: [],
    problems: [],
    usage: { usd, turns: 9 },
    rounds: [{ number: 1, branch: "fleet/health", pods: [], checks: [], after: [], pullRequest: null, ...round }],
  });
  const status = {
    id: mission,
    title: say("Add a health endpoint, and show it in the web app"),
    state: "working",
    usage: { usd: 2.47, turns: 18 },
    sorties: [
      sortie("api", 1.62, { state: "sealed", checks, pullRequest: { number: 41, url, state: "open" } }),
      sortie("web", 0.85, {
        state: "working",
        pods: [
          { name: "banner", state: "busy" },
          { name: "client", state: "merged" },
        ],
      }),
    ],
  };
  const post = (kind, role, name, text) =>
    entryPost({ kind, seq: 1, channel: { kind: "mission", id: mission }, author: { role, name }, project: "api", text: say(text) });
  const long = { ...plan, body: plan.body + `\n\n${PLAN}`.repeat(50) };
  return {
    messages: {
      status: statusCard(status, [{ arbitration: { ...arbitration, state: "ruled" }, channel: "C0ARBITRATION" }]),
      ...Object.fromEntries(Object.entries(requests).map(([name, each]) => [name, requestCard(each, council)])),
      long: requestCard(long, council),
      reminder: reminder(plan, council),
      arbitration: arbitrationCard(arbitration),
      delivery: post("delivery", "captain", "api", `Pull request #41 is open: ${url}`),
      failure: post(
        "failure",
        "operator",
        "fleet",
        "`setup` failed with exit code 1. Mend it in fleet.yaml, then write here.\n\n```\nnpm error Missing script: prepare\n```",
      ),
      post: post(
        "message",
        "pod",
        "endpoint",
        "## Timings\n\n| check | p99 |\n|-|-|\n| database | 4 ms |\n\n- [x] route\n- [ ] probes, see [the guide](https://example.com/probes)",
      ),
    },
    views: {
      form: decisionForm(requests.ruling, "answered", "api"),
      reader: reader(requestDocument(long, council), { reading: { request: "r1" }, page: 0 }),
      home: homeView([plan, requests.question], [{ status, url: "https://example.slack.com/archives/C1/p1" }]),
    },
  };
}
