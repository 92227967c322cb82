// A fleet in the middle of a day's work, with something on every page of the console.
import { approvePlan, deliver, followUp, land, mergePod, toApprovedPlan, toFirstTurn, toSealed } from "../harness/steps.ts";

const ROUTES = `import { Router } from "express";
import { listOrders } from "./store.ts";

export const orders = Router();

orders.get("/orders", async (request, response) => {
  response.json(await listOrders(request.user));
});
`;

const PAGED_ROUTES = `import { Router } from "express";
import { decodeCursor, encodeCursor } from "./cursor.ts";
import { listOrders } from "./store.ts";

export const orders = Router();

orders.get("/orders", async (request, response) => {
  const after = decodeCursor(request.query.cursor);
  const page = await listOrders(request.user, { after, limit: 50 });
  response.json({ orders: page, next: encodeCursor(page.at(-1)) });
});
`;

const CURSOR = `export const encodeCursor = (order) => order && Buffer.from(order.id).toString("base64url");

export const decodeCursor = (cursor) => cursor && Buffer.from(cursor, "base64url").toString();
`;

const PLAN = `## Limit sign-in attempts

Allow five failed attempts per account in ten minutes, then answer \`429\` with \`Retry-After\`.

### Pods

| Pod | Work | Files |
| --- | --- | --- |
| limiter | A sliding window in Redis | \`src/limiter.ts\` |
| sign-in | Call it, and add the header | \`src/sign-in.ts\` |

### Checks

- The sixth attempt is refused, and a correct password resets the count.
- Sign-in still works while Redis is away.`;

/** Two projects: stacked pull requests in one, a Pod at work in the other, and a disagreement between them. */
async function paginate(fleet) {
  let api = await toApprovedPlan(fleet, "api", { text: "Paginate the order history", plan: "One Pod adds a cursor to `GET /orders`." });
  const { mission } = api;
  api = await mergePod(fleet, api, "cursor", { "src/orders.ts": PAGED_ROUTES, "src/cursor.ts": CURSOR });
  await api.must("invite_project", { project: "web", request: "Load the order history a page at a time." });
  await deliver(fleet, api, { title: "Page through orders with a cursor" });

  const triage = await fleet.triage("web", mission).turn();
  await triage.must("answer_invitation", { mission, answer: "accept", reason: "The history page is ours." });
  await triage.end();
  const web = await approvePlan(fleet, await fleet.captain(mission, "web").turn(), "One Pod loads the next page as the list scrolls.");
  await web.must("spawn_agent", { name: "history", brief: "Load the next page when the end of the list comes into view." });

  api = await followUp(fleet, api.open ? api : await fleet.captain(mission, "api").turn(), "Please add an index for that query too.");
  await api.must("start_round", { title: "Index orders by customer and date" });
  api = await approvePlan(fleet, api, "One Pod adds the migration.");
  api = await mergePod(fleet, api, "migration", { "migrations/012-orders.sql": "CREATE INDEX ON orders (customer, placed_at);\n" });
  await api.must("open_pull_request", { title: "Index orders by customer and date", body: "Adds the index." });

  const question = "Should a page include the total number of orders?";
  const position = "Yes. The page shows “50 of 1,240”, and a second request for the count would make it flicker.";
  const { arbitration } = await web.must("open_arbitration", { with: ["api"], question, position });
  const hold = (turn, text) => turn.call("state_position", { arbitration, stance: "hold", text });
  await hold(api, "No. Counting scans all of a customer's orders, which is what the cursor is there to avoid.");
  await hold(web, "An estimate would do.");
  await hold(api, "An estimate can be wrong by half for a new customer.");
  await fleet.request(mission, "ruling");
  await api.must("post", {
    text: 'Both pull requests are open. #2 is stacked on #1, so land them in that order. The response is now:\n\n```json\n{ "orders": [], "next": "b3JkXzQy" }\n```',
  });
  await web.must("post", {
    text: "We disagree on one point, the total, and have put it to the Council. The list itself does not depend on it, so its Pod carries on.",
  });
  await api.end({ usage: { tokens: 412_000, usd: 3.18 } });
  await web.end({ usage: { tokens: 188_000, usd: 1.42 } });

  const pod = await fleet.pod(mission, "web", "history").turn();
  await pod.say("I'll see how the list gets its orders today.");
  await (
    await pod.startToolCall("rg -n fetchOrders src")
  )("src/history.tsx:14:  const orders = use(fetchOrders());\nsrc/api.ts:31:export function fetchOrders() {");
  await pod.commit({ "src/use-orders.ts": "export const useOrders = () => usePages(fetchOrders, (page) => page.next);\n" });
  await pod.say("There is one caller. I added `useOrders`, which follows the **cursor** until the API gives none.");
  await (
    await pod.startToolCall("npm test -- history")
  )("✓ loads the first page\n✓ loads the next at the end of the list\n\n2 passed");
  await pod.must("post", { text: "What does `next` hold on the last page?" });
  await fleet.followUp(
    mission,
    "It is left out. Stop loading when it is missing, and keep the scroll position on the way back from an order.",
  );
  await pod.must("post", {
    text: "Done, with tests for:\n\n- the first page\n- the last page\n- a customer with no orders\n\nI'll report once the linter has run.",
  });
  await fleet.followUp(mission, "Good. I'll read the first pull request now, and rule on the total after that.");
  await pod.must("post", { text: "The list has a place for the total either way, so the ruling changes one line in `history.tsx`." });
  await pod.startToolCall("npm run lint");
  return { mission, pod };
}

export async function setScene(fleet) {
  fleet.addProject("api", { files: { "src/orders.ts": ROUTES } });
  fleet.addProject("web");
  fleet.addProject("docs");

  const landed = await toSealed(fleet, "docs", { text: "Document the webhook retries", title: "Document the webhook retries" });
  await land(fleet, landed.mission, "docs");
  const { mission, pod } = await paginate(fleet);

  const planning = await toFirstTurn(fleet, "api", "Limit failed sign-in attempts");
  await planning.must("propose_plan", { plan: PLAN });
  await planning.end({ usage: { tokens: 64_000, usd: 0.51 } });
  const asking = await toFirstTurn(fleet, "web", "Show prices in the customer's currency");
  await asking.must("ask_council", { question: "Should prices be rounded before or after tax?" });
  await asking.end({ usage: { tokens: 31_000, usd: 0.24 } });

  const requests = [
    [mission, "merge"],
    [planning.mission, "plan"],
    [mission, "ruling"],
  ];
  const [merge, plan, ruling] = await Promise.all(requests.map(async (which) => `/requests/${(await fleet.request(...which)).id}`));
  const agent = `/missions/${mission}/agents/${pod.transcript}`;
  /** Each page, with some text that shows that it has loaded. */
  return {
    merge: [merge, "decodeCursor"],
    plan: [plan, "A sliding window"],
    ruling: [ruling, "An estimate would do"],
    missions: ["/missions", "Document the webhook retries"],
    mission: [`/missions/${mission}`, "stacked on #1"],
    round: [`/missions/${mission}/rounds/api/2`, "CREATE INDEX"],
    transcript: [agent, "npm run lint"],
    diff: [`${agent}/diff`, "usePages"],
    fleet: ["/fleet", "Epoch"],
  };
}
