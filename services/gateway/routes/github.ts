import { verify } from "@octokit/webhooks-methods";
import type { Hono } from "hono";
import { z } from "zod";
import { sameName } from "../../../shared/protocol/names.ts";
import { refuse } from "../../../shared/protocol/refusal.ts";
import { digest } from "../../../shared/runtime/ids.ts";
import { parseJson } from "../../../shared/bus/streams.ts";
import type { Gateway } from "../gateway.ts";
import { must, parse } from "../http.ts";

/** GitHub gives up after ten seconds. */
const ANSWER_MS = 9000;

const Event = z.object({ repository: z.object({ full_name: z.string() }).optional() });
const Labelled = z.object({
  action: z.literal("labeled"),
  label: z.object({ name: z.string() }),
  issue: z.object({ html_url: z.string() }),
  sender: z.object({ login: z.string() }),
});

/** The signature is the only credential: a tunnel or proxy forwards these with its own Host header. */
export function githubRoutes(app: Hono, { bus, config, env }: Gateway): void {
  app.post("/webhooks/github", async (c) => {
    const secret = env.GITHUB_WEBHOOK_SECRET;
    if (!secret) return c.json(refuse("no-webhooks", "Set GITHUB_WEBHOOK_SECRET and restart Fleet to take webhooks."), 404);
    const [body, signature] = [await c.req.text(), c.req.header("x-hub-signature-256")];
    if (!body || !signature || !(await verify(secret, body, signature))) {
      return c.json(refuse("bad-signature", "The signature does not match GITHUB_WEBHOOK_SECRET."), 401);
    }
    const isForm = c.req.header("content-type")?.startsWith("application/x-www-form-urlencoded");
    const payload = parseJson(Buffer.from(isForm ? (new URLSearchParams(body).get("payload") ?? "") : body));
    const repository = parse(Event, payload).repository?.full_name;

    const labelled = c.req.header("x-github-event") === "issues" ? Labelled.safeParse(payload).data : undefined;
    if (labelled && sameName(labelled.label.name, config().github.label)) {
      const { login } = labelled.sender;
      const person = { id: `github-${login.replace(/[^\w-]/g, "")}`.slice(0, 64), name: login, surface: "github" as const };
      // The delivery id is not signed, so the body names the request: a replay is then a repeat.
      const ask = { id: `github-${digest(body, 32)}`, person, text: labelled.issue.html_url };
      return c.json(must(await bus.calls.call("operator", "ask", ask, { timeoutMs: ANSWER_MS })));
    }
    if (repository) must(await bus.calls.call("captain", "poke", { repository }, { timeoutMs: ANSWER_MS }));
    return c.json({});
  });
}
